// RUN: tcc-opt %s --tcc-simplify --tcc-decompose --tcc-simplify | FileCheck %s

!map = tensor<1x1x4x4xf32>
!one = tensor<1xf32>

// The scale is 6 / sqrt(4) = 3, so the weight is 2 * 3, and the bias (5 - 1) * 3 + 4.
// CHECK-LABEL: @batch_norm_scales_the_bias_too
// CHECK-DAG: %[[W:.*]] = tcc.constant dense<6.000000e+00> : tensor<1x1x1x1xf32>
// CHECK-DAG: %[[B:.*]] = tcc.constant dense<1.600000e+01>
// CHECK-DAG: %[[Y:.*]] = tcc.conv2d %arg0, %[[W]] stride
// CHECK: %[[Z:.*]] = tcc.add %[[Y]], %[[B]]
// CHECK-NEXT: return %[[Z]]
func.func @batch_norm_scales_the_bias_too(%x: !map) -> !map {
  %w = tcc.constant dense<2.0> : tensor<1x1x1x1xf32>
  %one = tcc.constant dense<1.0> : !one
  %four = tcc.constant dense<4.0> : !one
  %five = tcc.constant dense<5.0> : !one
  %six = tcc.constant dense<6.0> : !one
  %y = tcc.conv2d %x, %w, %five stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1] groups 1
      : (!map, tensor<1x1x1x1xf32>, !one) -> !map
  %z = tcc.batch_norm %y, %one, %four, %six, %four eps 0.0 : (!map, !one, !one, !one, !one) -> !map
  return %z : !map
}

// CHECK-LABEL: @a_second_user_keeps_the_weight
// CHECK: %[[W:.*]] = tcc.constant dense<2.000000e+00>
// CHECK: %[[Y:.*]] = tcc.conv2d %arg0, %[[W]]
// CHECK: tcc.mul %[[Y]]
func.func @a_second_user_keeps_the_weight(%x: !map) -> (!map, !map) {
  %w = tcc.constant dense<2.0> : tensor<1x1x1x1xf32>
  %three = tcc.constant dense<3.0> : !one
  %y = tcc.conv2d %x, %w stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1] groups 1
      : (!map, tensor<1x1x1x1xf32>) -> !map
  %z = tcc.mul %y, %three : (!map, !one) -> !map
  return %y, %z : !map, !map
}

// CHECK-LABEL: @padding_joins_the_window
// CHECK-NEXT: tcc.conv2d %arg0, %arg1 stride [1, 1] padding [1, 0, 1, 2]
func.func @padding_joins_the_window(%x: !map, %w: tensor<1x1x3x3xf32>) -> !map {
  %zero = tcc.constant dense<0.0> : tensor<f32>
  %p = tcc.pad %x, %zero low [0, 0, 0, 0] high [0, 0, 0, 2] : (!map, tensor<f32>) -> tensor<1x1x4x6xf32>
  %y = tcc.conv2d %p, %w stride [1, 1] padding [1, 0, 1, 0] dilation [1, 1] groups 1
      : (tensor<1x1x4x6xf32>, tensor<1x1x3x3xf32>) -> !map
  return %y : !map
}

// CHECK-LABEL: @activation_moves_above_views
// CHECK-NEXT: tcc.matmul
// CHECK-NEXT: tcc.relu
// CHECK-NEXT: tcc.transpose
func.func @activation_moves_above_views(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> tensor<4x2xf32> {
  %0 = tcc.matmul %a, %b : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %1 = tcc.transpose %0 [1, 0] : (tensor<2x4xf32>) -> tensor<4x2xf32>
  %2 = tcc.relu %1 : (tensor<4x2xf32>) -> tensor<4x2xf32>
  return %2 : tensor<4x2xf32>
}

// CHECK-LABEL: @constants_fold
// CHECK-NEXT: tcc.constant dense<{{\[\[}}1], [3], [7]]> : tensor<3x1xi64>
// CHECK-NEXT: return
func.func @constants_fold() -> tensor<3x1xi64> {
  %0 = tcc.constant dense<[[1.9, -3.0], [2.5, 0.0], [0.0, 4.2]]> : tensor<3x2xf32>
  %1 = tcc.reduce max %0 dims [1] : (tensor<3x2xf32>) -> tensor<3x1xf32>
  %2 = tcc.cast %1 : (tensor<3x1xf32>) -> tensor<3x1xi64>
  %3 = tcc.scan sum %2 dim 0 : (tensor<3x1xi64>) -> tensor<3x1xi64>
  return %3 : tensor<3x1xi64>
}
