// RUN: tcc-opt %s --tcc-decompose | FileCheck %s
// RUN: tcc-opt %s --tcc-decompose=explicit-padding | FileCheck %s --check-prefix=STORED
// RUN: tcc-opt %s --tcc-decompose=stream-attention=false | FileCheck %s --check-prefix=SCORES

// CHECK-LABEL: @a_short_sum_stays
// CHECK-NEXT: tcc.reduce sum %arg0 dims [0] : (tensor<16xf32>) -> tensor<1xf32>
func.func @a_short_sum_stays(%x: tensor<16xf32>) -> tensor<1xf32> {
  %y = tcc.reduce sum %x dims [0] : (tensor<16xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// CHECK-LABEL: @a_longer_sum_is_widened
// CHECK-NEXT: %[[SUM:.*]] = tcc.reduce sum %arg0 dims [0] : (tensor<999xf32>) -> tensor<1xf64>
// CHECK-NEXT: tcc.cast %[[SUM]]
func.func @a_longer_sum_is_widened(%x: tensor<999xf32>) -> tensor<1xf32> {
  %y = tcc.reduce sum %x dims [0] : (tensor<999xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// CHECK-LABEL: @doubles_cascade
// CHECK: tcc.reduce sum {{.*}} (tensor<256x16xf64>) -> tensor<256x1xf64>
// CHECK: tcc.reduce sum {{.*}} (tensor<16x16xf64>) -> tensor<16x1xf64>
// CHECK: tcc.reduce sum {{.*}} (tensor<16xf64>) -> tensor<1xf64>
func.func @doubles_cascade(%x: tensor<4096xf64>) -> tensor<1xf64> {
  %y = tcc.reduce sum %x dims [0] : (tensor<4096xf64>) -> tensor<1xf64>
  return %y : tensor<1xf64>
}

// CHECK-LABEL: @a_scan_stays_whole
// CHECK-NEXT: %[[Y:.*]] = tcc.scan product %arg0 dim 0
// CHECK-NEXT: return %[[Y]]
func.func @a_scan_stays_whole(%x: tensor<99xf32>) -> tensor<99xf32> {
  %y = tcc.scan product %x dim 0 : (tensor<99xf32>) -> tensor<99xf32>
  return %y : tensor<99xf32>
}

// CHECK-LABEL: @an_exact_layer_gives_an_exact_product
// CHECK: tcc.matmul {{.*}} {tcc.exact}
func.func @an_exact_layer_gives_an_exact_product(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = tcc.linear %x, %x {tcc.exact} : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

!map = tensor<1x8x4x4xf32>

// CHECK-LABEL: @a_bias_is_added_afterwards
// CHECK-NEXT: %[[Y:.*]] = tcc.conv2d %arg0, %arg1 stride [1, 1] padding [1, 1, 1, 1]
// CHECK: tcc.add %[[Y]]
// STORED-LABEL: @a_bias_is_added_afterwards
// STORED: tcc.concat {{.*}} -> tensor<1x8x6x6xf32>
// STORED: tcc.conv2d {{.*}} padding [0, 0, 0, 0]
func.func @a_bias_is_added_afterwards(%x: !map, %w: tensor<8x8x3x3xf32>, %b: tensor<8xf32>) -> !map {
  %y = tcc.conv2d %x, %w, %b stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1
      : (!map, tensor<8x8x3x3xf32>, tensor<8xf32>) -> !map
  return %y : !map
}

// CHECK-LABEL: @checks_keep_one_element_or_go
// CHECK-NEXT: %[[ANY:.*]] = tcc.reduce max %arg0
// CHECK-NEXT: tcc.check %[[ANY]], "may fail"
// CHECK-NOT: tcc.check
func.func @checks_keep_one_element_or_go(%failed: tensor<8xi1>) {
  %never = tcc.constant dense<false> : tensor<8xi1>
  tcc.check %failed, "may fail" : tensor<8xi1>
  tcc.check %never, "cannot fail" : tensor<8xi1>
  return
}

// CHECK-LABEL: @the_product_of_nothing
// CHECK-NEXT: tcc.constant dense<1.000000e+00>
func.func @the_product_of_nothing(%x: tensor<0xf32>) -> tensor<1xf32> {
  %y = tcc.reduce product %x dims [0] : (tensor<0xf32>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}

!few = tensor<64x8xf32>
!many = tensor<600x8xf32>

// CHECK-LABEL: @attention_over_few_keys_is_taken_apart
// CHECK: tcc.matmul
func.func @attention_over_few_keys_is_taken_apart(%x: !few) -> !few {
  %y = tcc.attention %x, %x, %x scale 0.25 : (!few, !few, !few) -> !few
  return %y : !few
}

// CHECK-LABEL: @attention_over_many_keys_stays_whole
// CHECK: tcc.streamed_attention %arg0, %arg0, %arg0 within %{{.*}} scale 2.500000e-01
// SCORES-LABEL: @attention_over_many_keys_stays_whole
// SCORES: tcc.matmul {{.*}} -> tensor<600x600xf32>
func.func @attention_over_many_keys_stays_whole(%x: !many) -> !many {
  %y = tcc.causal_attention %x, %x, %x scale 0.25 : (!many, !many, !many) -> !many
  return %y : !many
}

!cache = tensor<600x8xf32>

// CHECK-LABEL: @a_mask_of_positions_becomes_bounds
// CHECK: tcc.streamed_attention %arg0, %[[K:.*]], %[[K]] within
func.func @a_mask_of_positions_becomes_bounds(%q: tensor<1x8xf32>, %at: tensor<1x1xi64>) -> tensor<1x8xf32> {
  %k = tcc.state "keys" : !cache
  %all = tcc.range start 0 size 600 : () -> tensor<600xi64>
  %mask = tcc.compare le %all, %at : (tensor<600xi64>, tensor<1x1xi64>) -> tensor<1x600xi1>
  %y = tcc.attention %q, %k, %k, %mask scale 0.25
      : (tensor<1x8xf32>, !cache, !cache, tensor<1x600xi1>) -> tensor<1x8xf32>
  return %y : tensor<1x8xf32>
}

!heads = tensor<6x600x8xf32>

// CHECK-LABEL: @grouped_heads_are_not_copied
// CHECK: tcc.streamed_attention {{.*}} -> tensor<2x3x600x8xf32>
func.func @grouped_heads_are_not_copied(%q: !heads, %shared: tensor<2x1x600x8xf32>) -> !heads {
  %copies = tcc.broadcast %shared : (tensor<2x1x600x8xf32>) -> tensor<2x3x600x8xf32>
  %k = tcc.reshape %copies : (tensor<2x3x600x8xf32>) -> !heads
  %y = tcc.attention %q, %k, %k scale 0.25 : (!heads, !heads, !heads) -> !heads
  return %y : !heads
}
