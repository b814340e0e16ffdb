// RUN: tcc-opt %s --split-input-file --tcc-differentiate | FileCheck %s

// The gradients of a convolution are a transposed one and a correlation. The last row and column,
// which no window reaches, come back as a negative padding.
// CHECK-LABEL: @convolution
// CHECK-SAME: (%[[X:.*]]: tensor<1x3x8x8xf32>, %[[W:.*]]: tensor<4x3x3x3xf32>, %[[G:.*]]: tensor<1x4x3x3xf32>)
// CHECK-NEXT: tcc.conv_transpose2d %[[G]], %[[W]] stride [2, 2] padding [0, 0, -1, -1]
// CHECK-NEXT: tcc.correlate %[[X]], %[[G]] kernel [3, 3] stride [2, 2]
func.func @convolution(%x: tensor<1x3x8x8xf32>, %w: tensor<4x3x3x3xf32>) -> tensor<1x4x3x3xf32> {
  %y = tcc.conv2d %x, %w stride [2, 2] padding [0, 0, 0, 0] dilation [1, 1] groups 1
      : (tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32>) -> tensor<1x4x3x3xf32>
  return %y : tensor<1x4x3x3xf32>
}

// -----

// The parts of a split are joined again, with zeros between them.
// CHECK-LABEL: @split
// CHECK-SAME: %[[A:[a-z0-9]*]]: tensor<2xf32>, %[[B:[a-z0-9]*]]: tensor<3xf32>)
// CHECK-NEXT: %[[GAP:.*]] = tcc.constant dense<0.0{{.*}}> : tensor<1xf32>
// CHECK-NEXT: %[[G:.*]] = tcc.concat %[[A]], %[[GAP]], %[[B]] dim 0
// CHECK-NEXT: return %[[G]]
func.func @split(%x: tensor<6xf32>) -> (tensor<2xf32>, tensor<3xf32>) {
  %a = tcc.slice %x dim 0 start 0 size 2 step 1 : (tensor<6xf32>) -> tensor<2xf32>
  %b = tcc.slice %x dim 0 start 3 size 3 step 1 : (tensor<6xf32>) -> tensor<3xf32>
  return %a, %b : tensor<2xf32>, tensor<3xf32>
}

// -----

// A broadcast operand's gradient is summed, and a detached one has none.
// CHECK-LABEL: @detached
// CHECK: tcc.reduce sum %{{.*}} dims [0]
// CHECK: return %{{[0-9]*}} : tensor<3xf32>
func.func @detached(%x: tensor<2x3xf32>, %scale: tensor<3xf32>) -> tensor<2x3xf32> {
  %fixed = tcc.detach %x : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %y = tcc.mul %fixed, %scale : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
