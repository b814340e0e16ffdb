// RUN: tcc-opt %s --tcc-simplify | FileCheck %s

!map = tensor<1x1x4x4xf32>
!one = tensor<1xf32>
!row = tensor<1x1xf32>

// CHECK-LABEL: @a_scale_moves_into_the_weight_and_the_shift
// CHECK-DAG: %[[W:.*]] = tcc.constant dense<6.000000e+00>
// CHECK-DAG: %[[B:.*]] = tcc.constant dense<1.500000e+01>
// CHECK-DAG: %[[Y:.*]] = tcc.matmul %arg0, %[[W]]
// CHECK: %[[Z:.*]] = tcc.add %[[Y]], %[[B]]
// CHECK-NEXT: return %[[Z]]
func.func @a_scale_moves_into_the_weight_and_the_shift(%x: !row) -> !row {
  %w = tcc.constant dense<2.0> : !row
  %three = tcc.constant dense<3.0> : !one
  %five = tcc.constant dense<5.0> : !one
  %0 = tcc.matmul %x, %w : (!row, !row) -> !row
  %1 = tcc.add %0, %five : (!row, !one) -> !row
  %2 = tcc.mul %1, %three : (!row, !one) -> !row
  return %2 : !row
}

// CHECK-LABEL: @an_exact_product_and_a_huge_scale_stay_apart
// CHECK-COUNT-2: tcc.mul
func.func @an_exact_product_and_a_huge_scale_stay_apart(%x: !row) -> (!row, !row) {
  %v = tcc.constant dense<2.0> : !row
  %w = tcc.constant dense<2.0> : !row
  %three = tcc.constant dense<3.0> : !one
  %huge = tcc.constant dense<3.0e38> : !one
  %0 = tcc.matmul %x, %v {tcc.exact} : (!row, !row) -> !row
  %1 = tcc.mul %0, %three : (!row, !one) -> !row
  %2 = tcc.matmul %x, %w : (!row, !row) -> !row
  %3 = tcc.mul %2, %huge : (!row, !one) -> !row
  return %1, %3 : !row, !row
}

// CHECK-LABEL: @only_a_negative_zero_adds_nothing
// CHECK: %[[SUM:.*]] = tcc.add
// CHECK-NEXT: return %arg0, %[[SUM]]
func.func @only_a_negative_zero_adds_nothing(%x: !one) -> (!one, !one) {
  %negative = tcc.constant dense<-0.0> : !one
  %positive = tcc.constant dense<0.0> : !one
  %0 = tcc.add %x, %negative : (!one, !one) -> !one
  %1 = tcc.add %x, %positive : (!one, !one) -> !one
  return %0, %1 : !one, !one
}

// CHECK-LABEL: @only_a_power_of_two_is_divided_by_multiplying
// CHECK-DAG: tcc.mul
// CHECK-DAG: tcc.div
func.func @only_a_power_of_two_is_divided_by_multiplying(%x: !one) -> (!one, !one) {
  %four = tcc.constant dense<4.0> : !one
  %three = tcc.constant dense<3.0> : !one
  %0 = tcc.div %x, %four : (!one, !one) -> !one
  %1 = tcc.div %x, %three : (!one, !one) -> !one
  return %0, %1 : !one, !one
}

// CHECK-LABEL: @a_growing_list_is_built_once
// CHECK-NEXT: %[[SHORT:.*]] = tcc.concat %arg0, %arg1
// CHECK-NEXT: tcc.concat %[[SHORT]], %arg2
func.func @a_growing_list_is_built_once(%a: !one, %b: !one, %c: !one)
    -> (tensor<2xf32>, tensor<3xf32>) {
  %0 = tcc.concat %a, %b dim 0 : (!one, !one) -> tensor<2xf32>
  %1 = tcc.concat %a, %b, %c dim 0 : (!one, !one, !one) -> tensor<3xf32>
  return %0, %1 : tensor<2xf32>, tensor<3xf32>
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

!query = tensor<1x8xf32>
!scores = tensor<1x40xf32>

// CHECK-LABEL: @products_with_a_cache_become_attention
// CHECK: tcc.attention %arg0, %{{.*}}, %{{.*}}, %arg1 scale 5.000000e-01
// CHECK-NOT: tcc.softmax
func.func @products_with_a_cache_become_attention(%q: !query, %mask: !scores) -> !query {
  %keys = tcc.state "keys" : tensor<8x40xf32>
  %values = tcc.state "values" : tensor<40x8xf32>
  %half = tcc.constant dense<0.5> : tensor<f32>
  %0 = tcc.matmul %q, %keys : (!query, tensor<8x40xf32>) -> !scores
  %1 = tcc.mul %0, %half : (!scores, tensor<f32>) -> !scores
  %2 = tcc.add %1, %mask : (!scores, !scores) -> !scores
  %3 = tcc.softmax %2 dim 1 : (!scores) -> !scores
  %4 = tcc.matmul %3, %values : (!scores, tensor<40x8xf32>) -> !query
  return %4 : !query
}
