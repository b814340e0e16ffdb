// RUN: tcc-opt %s --tcc-fuse --tcc-assign-layout | FileCheck %s

!map = tensor<1x8x4x4xf32>
!filters = tensor<8x8x1x1xf32>

// The input is copied to channels last for the convolution. As the residual it is read as it lies.
// CHECK-LABEL: @residual_and_activation
// CHECK: %[[COPY:.*]] = tcc.fused %arg0 attributes {order = array<i64: 0, 2, 3, 1>}
// CHECK: tcc.fused %[[COPY]], %{{.*}}, %arg0 attributes {order = array<i64: 0, 2, 3, 1>}
// CHECK-NEXT: ^bb0
// CHECK-NEXT: tcc.conv2d
// CHECK-NEXT: tcc.add
// CHECK-NEXT: tcc.relu
// CHECK-NEXT: tcc.yield
func.func @residual_and_activation(%x: !map) -> !map {
  %w = tcc.constant dense<2.0> : !filters
  %0 = tcc.conv2d %x, %w stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1] groups 1
      : (!map, !filters) -> !map
  %1 = tcc.add %0, %x : (!map, !map) -> !map
  %2 = tcc.relu %1 : (!map) -> !map
  return %2 : !map
}

// CHECK-LABEL: @around_a_reduction
// CHECK: tcc.exp
// CHECK-NEXT: tcc.reduce
// CHECK-NEXT: tcc.log
func.func @around_a_reduction(%x: tensor<4x8xf32>) -> tensor<4x1xf32> {
  %0 = tcc.exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %1 = tcc.reduce sum %0 dims [1] : (tensor<4x8xf32>) -> tensor<4x1xf32>
  %2 = tcc.log %1 : (tensor<4x1xf32>) -> tensor<4x1xf32>
  return %2 : tensor<4x1xf32>
}

// CHECK-LABEL: @nothing_is_computed_twice
// CHECK: tcc.exp
// CHECK-NEXT: tcc.yield
// CHECK: tcc.add
func.func @nothing_is_computed_twice(%x: tensor<4x8xf32>, %row: tensor<8xf32>) -> tensor<4x8xf32> {
  %0 = tcc.exp %row : (tensor<8xf32>) -> tensor<8xf32>
  %1 = tcc.add %x, %0 : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  return %1 : tensor<4x8xf32>
}
