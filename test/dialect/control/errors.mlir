// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{can end only the region of a tcc op}}
  tcc.yield %x : tensor<2xf32>
}

// -----

!t = tensor<4xf32>

func.func @main(%flag: tensor<2xi1>, %x: !t) -> (!t, !t) {
  // expected-error @below {{needs its condition to have rank 0}}
  %0:2 = tcc.if %flag(%x) : (tensor<2xi1>, !t) -> (!t, !t) {
  ^bb0(%a: !t):
    %negated = tcc.neg %a : (!t) -> !t
    tcc.yield %negated, %a : !t, !t
  } else {
  ^bb0(%a: !t):
    tcc.yield %a, %a : !t, !t
  }
  return %0#0, %0#1 : !t, !t
}

// -----

func.func @f(%x: tensor<f32>) {
  // expected-error @below {{the first is one bool}}
  %0 = tcc.loop(%x) : (tensor<f32>) -> tensor<f32> {
  ^bb0(%a: tensor<f32>):
    tcc.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @f(%n: tensor<i64>) {
  // expected-error @below {{needs a symbol whose range starts at zero}}
  tcc.measure %n as "count0[1:25:100]" : tensor<i64>
  return
}
