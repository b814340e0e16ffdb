// RUN: tcc-opt %s --tcc-sink-constants | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: @what_a_loop_carries_stays_outside
// CHECK: %[[START:.*]] = tcc.constant dense<1.0
// CHECK-NEXT: tcc.loop(%arg0, %[[START]], %arg1) :
// CHECK-NEXT: ^bb0(%{{[^,]*}}, %{{[^,]*}}, %{{[^,]*}}):
// CHECK-NEXT: tcc.constant dense<2.0
// CHECK-NEXT: tcc.neg
func.func @what_a_loop_carries_stays_outside(%go: tensor<i1>, %x: !t) -> !t {
  %start = tcc.constant dense<1.0> : !t
  %two = tcc.constant dense<2.0> : !t
  %weight = tcc.neg %two : (!t) -> !t
  %0:2 = tcc.loop(%go, %start, %weight, %x) : (tensor<i1>, !t, !t, !t) -> (tensor<i1>, !t) {
  ^bb0(%flag: tensor<i1>, %sum: !t, %w: !t, %a: !t):
    %term = tcc.mul %a, %w : (!t, !t) -> !t
    %next = tcc.add %sum, %term : (!t, !t) -> !t
    tcc.yield %flag, %next : tensor<i1>, !t
  }
  return %0#1 : !t
}
