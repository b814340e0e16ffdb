// DEFINE: %{front} = --tcc-decompose --tcc-fuse --tcc-assign-layout --mlir-elide-elementsattrs-if-larger=8
// RUN: tcc-opt %s --tcc-set-machine=cpu=x86-64-v3 %{front} --tcc-schedule --tcc-pack-weights --tcc-form-chains \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: tcc-opt %s --tcc-set-machine=cpu=x86-64-v4 %{front} --tcc-schedule --tcc-pack-weights --tcc-form-chains \
// RUN:   | FileCheck %s --check-prefixes=CHECK,AVX512
// RUN: tcc-opt %s %{front} --tcc-schedule=winograd=false | FileCheck %s --check-prefix=DIRECT

// DIRECT-NOT: tcc.winograd

// CHECK-LABEL: @weights_are_packed_in_panels
// AVX2: tcc.constant {{.*}} : tensor<7x512x16xf32>
// AVX2: tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>
// AVX512: tile = #tcc.tile<rows = {{[0-9]+}}, vectors = {{[0-9]+}}, lanes = 16>
// CHECK: tcc.unpack {{.*}} -> tensor<512x110xf32>
func.func @weights_are_packed_in_panels(%x: tensor<96x512xf32>) -> tensor<96x110xf32> {
  %w = tcc.constant dense<0.5> : tensor<512x110xf32>
  %y = tcc.matmul %x, %w : (tensor<96x512xf32>, tensor<512x110xf32>) -> tensor<96x110xf32>
  return %y : tensor<96x110xf32>
}

// CHECK-LABEL: @winograd_on_a_large_map
// CHECK: winograd = #tcc.winograd<size = 4, {{.*}} shared = false>
func.func @winograd_on_a_large_map(%x: tensor<1x32x64x64xf32>) -> tensor<1x32x64x64xf32> {
  %w = tcc.constant dense<0.5> : tensor<32x32x3x3xf32>
  %y = tcc.conv2d %x, %w stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1
      : (tensor<1x32x64x64xf32>, tensor<32x32x3x3xf32>) -> tensor<1x32x64x64xf32>
  return %y : tensor<1x32x64x64xf32>
}

// F(4x4) would make this model's weights four times as large.
// CHECK-LABEL: @weights_grow_within_a_budget
// CHECK: winograd = #tcc.winograd<size = 2,
func.func @weights_grow_within_a_budget(%x: tensor<1x128x48x48xf32>) -> tensor<1x256x48x48xf32> {
  %w = tcc.constant dense<0.5> : tensor<256x128x3x3xf32>
  %y = tcc.conv2d %x, %w stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1
      : (tensor<1x128x48x48xf32>, tensor<256x128x3x3xf32>) -> tensor<1x256x48x48xf32>
  return %y : tensor<1x256x48x48xf32>
}

// CHECK-LABEL: @attention_is_one_chain
// CHECK: tcc.chain {{.*}}block = array<i64: 1, {{[0-9]+}}, 32>
// CHECK: tcc.matmul
// CHECK-NOT: tcc.chain
// CHECK: tcc.exp
// CHECK-NOT: tcc.chain
// CHECK: tcc.matmul
func.func @attention_is_one_chain(%x: tensor<4x400x32xf32>) -> tensor<4x400x32xf32> {
  %y = tcc.attention %x, %x, %x scale 0.25
      : (tensor<4x400x32xf32>, tensor<4x400x32xf32>, tensor<4x400x32xf32>) -> tensor<4x400x32xf32>
  return %y : tensor<4x400x32xf32>
}
