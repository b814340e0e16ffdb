// RUN: tcc-opt %s --tcc-hoist-checks | FileCheck %s

!t = tensor<4xf32>

// CHECK-LABEL: @checks_come_first_and_once
// CHECK-NEXT: tcc.compare
// CHECK-NEXT: tcc.check %0, "first"
// CHECK-NEXT: tcc.state
// CHECK-NOT: tcc.check
func.func @checks_come_first_and_once(%x: !t, %y: !t) {
  %old = tcc.state "sum" : !t
  %new = tcc.add %old, %x : (!t, !t) -> !t
  %bad = tcc.compare lt %x, %y : (!t, !t) -> tensor<4xi1>
  tcc.check %bad, "first" : tensor<4xi1>
  tcc.check %bad, "second" : tensor<4xi1>
  tcc.keep "sum", %new : !t
  return
}

// CHECK-LABEL: @without_state_nothing_moves
// CHECK-NEXT: tcc.exp
// CHECK-NEXT: tcc.check
func.func @without_state_nothing_moves(%x: !t, %bad: tensor<4xi1>) -> !t {
  %y = tcc.exp %x : (!t) -> !t
  tcc.check %bad, "late" : tensor<4xi1>
  return %y : !t
}
