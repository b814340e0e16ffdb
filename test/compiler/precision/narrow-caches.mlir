// RUN: tcc-opt %s --tcc-narrow-caches | FileCheck %s

!cache = tensor<40x8xf32>
!row = tensor<1x8xf32>

// CHECK-LABEL: @a_cache
// CHECK: %[[OLD:.*]] = tcc.state "keys" : tensor<40x8xf16>
// CHECK: %[[ROW:.*]] = tcc.cast %arg0 {{.*}} -> tensor<1x8xf16>
// CHECK: %[[NEW:.*]] = tcc.scatter %[[OLD]][%arg1], %[[ROW]]
// CHECK: %[[WIDE:.*]] = tcc.cast %[[NEW]] {{.*}} -> tensor<40x8xf32>
// CHECK: tcc.attention %arg0, %[[WIDE]], %[[WIDE]]
// CHECK: tcc.keep "keys", {{.*}} : tensor<40x8xf16>
func.func @a_cache(%x: !row, %at: tensor<1x1xi64>) -> !row {
  %old = tcc.state "keys" : !cache
  %new = tcc.scatter %old[%at], %x dim 0 : (!cache, tensor<1x1xi64>, !row) -> !cache
  %y = tcc.attention %x, %new, %new scale 1.0 : (!row, !cache, !cache) -> !row
  tcc.keep "keys", %new : !cache
  return %y : !row
}

// CHECK-LABEL: @other_state_stays
// CHECK-NOT: f16
func.func @other_state_stays(%x: !row) -> !row {
  %given = tcc.state "given" {value = dense<0.1> : !cache} : !cache
  %sum = tcc.state "sum" : !row
  %y = tcc.attention %x, %given, %given scale 1.0 : (!row, !cache, !cache) -> !row
  %z = tcc.add %y, %sum : (!row, !row) -> !row
  return %z : !row
}
