// RUN: tcc-opt %s --tcc-hoist-slices | FileCheck %s

!rows = tensor<6x4xf32>
!row = tensor<1x4xf32>
!weights = tensor<4x4xf32>

// CHECK-LABEL: @one_row_through_a_residual_and_a_reduction
// CHECK: %[[E:.*]] = tcc.exp %arg0 : (tensor<6x4xf32>)
// CHECK: %[[X:.*]] = tcc.slice %[[E]] dim 0 start 2 size 1
// CHECK: %[[Y:.*]] = tcc.matmul %[[X]], %arg1 {{.*}} -> tensor<1x4xf32>
// CHECK: tcc.reduce sum {{.*}} -> tensor<1x1xf32>
// CHECK: %[[Z:.*]] = tcc.div
// CHECK-NEXT: return %[[Z]]
func.func @one_row_through_a_residual_and_a_reduction(%x: !rows, %w: !weights) -> !row {
  %e = tcc.exp %x : (!rows) -> !rows
  %y = tcc.matmul %e, %w : (!rows, !weights) -> !rows
  %r = tcc.add %y, %x : (!rows, !rows) -> !rows
  %s = tcc.reduce sum %r dims [1] : (!rows) -> tensor<6x1xf32>
  %z = tcc.div %r, %s : (!rows, tensor<6x1xf32>) -> !rows
  %part = tcc.slice %z dim 0 start 2 size 1 step 1 : (!rows) -> !row
  return %part : !row
}

// CHECK-LABEL: @rows_that_a_reshape_splits
// CHECK: tcc.slice %arg0 dim 0 start 4 size 2
// CHECK: tcc.matmul {{.*}} -> tensor<2x4xf32>
func.func @rows_that_a_reshape_splits(%x: !rows, %w: !weights) -> tensor<1x2x4xf32> {
  %y = tcc.matmul %x, %w : (!rows, !weights) -> !rows
  %z = tcc.reshape %y : (!rows) -> tensor<3x2x4xf32>
  %part = tcc.slice %z dim 0 start 2 size 1 step 1 : (tensor<3x2x4xf32>) -> tensor<1x2x4xf32>
  return %part : tensor<1x2x4xf32>
}

// CHECK-LABEL: @readers_of_different_rows
// CHECK-NEXT: tcc.matmul %arg0, %arg1
func.func @readers_of_different_rows(%x: !rows, %w: !weights) -> (!row, !row) {
  %y = tcc.matmul %x, %w : (!rows, !weights) -> !rows
  %a = tcc.slice %y dim 0 start 0 size 1 step 1 : (!rows) -> !row
  %b = tcc.slice %y dim 0 start 1 size 1 step 1 : (!rows) -> !row
  return %a, %b : !row, !row
}

// CHECK-LABEL: @a_reduction_over_the_rows
// CHECK-NEXT: tcc.matmul %arg0, %arg1
func.func @a_reduction_over_the_rows(%x: !rows, %w: !weights) -> !row {
  %y = tcc.matmul %x, %w : (!rows, !weights) -> !rows
  %s = tcc.reduce sum %y dims [0] : (!rows) -> !row
  %z = tcc.div %y, %s : (!rows, !row) -> !rows
  %part = tcc.slice %z dim 0 start 0 size 1 step 1 : (!rows) -> !row
  return %part : !row
}
