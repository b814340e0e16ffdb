// RUN: tcc-opt %s --tcc-narrow-weights | FileCheck %s --check-prefixes=CHECK,GIVEN
// RUN: tcc-opt %s --tcc-narrow-weights=type=int4 | FileCheck %s --check-prefixes=CHECK,INT4
// RUN: tcc-opt %s --tcc-narrow-weights=bf16-dot\ type=bf16 | FileCheck %s --check-prefixes=CHECK,PAIRS
// RUN: tcc-opt %s --tcc-narrow-weights=keep-float=fc\ type=int8 | FileCheck %s --check-prefixes=CHECK,KEPT

!x = tensor<3x64xf32>
!y = tensor<3x32xf32>
!weights = tensor<32x64xf32>

// CHECK-LABEL: @a_product
// GIVEN: tcc.linear
// INT4: %[[X:.*]] = tcc.quantize_blocks %arg0 zero_point 8
// INT4: tcc.packed_matmul %[[X]], {{.*}} int4 filters 32
// PAIRS: %[[X:.*]] = tcc.cast %arg0 {{.*}} -> tensor<3x64xbf16>
// PAIRS: tcc.packed_matmul %[[X]], {{.*}} bf16_pairs
// KEPT: tcc.linear
func.func @a_product(%x: !x) -> !y {
  %w = tcc.constant dense<0.5> : !weights
  %y = tcc.linear %x, %w : (!x, !weights) -> !y loc("fc")
  return %y : !y
}

// CHECK-LABEL: @a_tied_table
// GIVEN: tcc.packed_rows {{.*}} f32
// GIVEN: tcc.packed_matmul {{.*}} f32
// INT4: tcc.packed_rows {{.*}} int8
// INT4: tcc.packed_matmul {{.*}} int8
func.func @a_tied_table(%ids: tensor<3x1xi64>) -> !y {
  %w = tcc.constant dense<0.25> : !weights
  %x = tcc.gather %w[%ids] dims [-1, 1] : (!weights, tensor<3x1xi64>) -> !x
  %y = tcc.linear %x, %w : (!x, !weights) -> !y
  return %y : !y
}

// CHECK-LABEL: @weights_that_arrive_narrow
// GIVEN: tcc.packed_matmul %arg0, {{.*}} f16
func.func @weights_that_arrive_narrow(%x: !x) -> !y {
  %half = tcc.constant dense<2.0> : tensor<32x64xf16>
  %w = tcc.cast %half : (tensor<32x64xf16>) -> !weights
  %y = tcc.linear %x, %w : (!x, !weights) -> !y
  return %y : !y
}

// CHECK-LABEL: @too_small_to_pack
// CHECK: tcc.linear
func.func @too_small_to_pack(%x: !x) -> tensor<3x2xf32> {
  %w = tcc.constant dense<0.5> : tensor<2x64xf32>
  %y = tcc.linear %x, %w : (!x, tensor<2x64xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
