// RUN: tcc-opt %s --tcc-set-machine=cpu=x86-64-v4 --tcc-decompose --tcc-fuse --tcc-assign-layout \
// RUN:   --tcc-schedule --tcc-pack-weights --tcc-set-machine=cpu=x86-64-v3 --tcc-retile \
// RUN:   --mlir-elide-elementsattrs-if-larger=8 | FileCheck %s

// CHECK-LABEL: @a_wide_panel_is_read_as_narrow_tiles
// CHECK: tcc.constant {{.*}} : tensor<3x64x48xf32>
// CHECK: tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>
func.func @a_wide_panel_is_read_as_narrow_tiles(%x: tensor<96x64xf32>) -> tensor<96x128xf32> {
  %w = tcc.constant dense<0.5> : tensor<64x128xf32>
  %y = tcc.matmul %x, %w : (tensor<96x64xf32>, tensor<64x128xf32>) -> tensor<96x128xf32>
  return %y : tensor<96x128xf32>
}

// CHECK-LABEL: @winograd_keeps_its_size_and_filters
// CHECK: tcc.constant {{.*}} : tensor<1x36x1x32x32xf32>
// CHECK: lanes = 8>, winograd = #tcc.winograd<size = 4, {{.*}} filters = 32,
func.func @winograd_keeps_its_size_and_filters(%x: tensor<1x32x64x64xf32>) -> tensor<1x32x64x64xf32> {
  %w = tcc.constant dense<0.5> : tensor<32x32x3x3xf32>
  %y = tcc.conv2d %x, %w stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1
      : (tensor<1x32x64x64xf32>, tensor<32x32x3x3xf32>) -> tensor<1x32x64x64xf32>
  return %y : tensor<1x32x64x64xf32>
}
