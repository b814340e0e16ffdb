// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

!t = tensor<4xf32>

func.func @main(%flag: tensor<i1>, %x: !t) -> (!t, !t) {
  // CHECK: tcc.if %arg0(%arg1) : (tensor<i1>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  // CHECK: tcc.yield %{{.*}}, %{{.*}} : tensor<4xf32>, tensor<4xf32>
  // CHECK: } else {
  %0:2 = tcc.if %flag(%x) : (tensor<i1>, !t) -> (!t, !t) {
  ^bb0(%a: !t):
    %negated = tcc.neg %a : (!t) -> !t
    tcc.yield %negated, %a : !t, !t
  } else {
  ^bb0(%a: !t):
    tcc.yield %a, %a : !t, !t
  }
  return %0#0, %0#1 : !t, !t
}

func.func @loop(%go: tensor<i1>, %x: !t, %n: tensor<i64>) {
  // CHECK: tcc.loop(%arg0, %arg1) counted : (tensor<i1>, tensor<4xf32>) -> tensor<i1>
  %0 = tcc.loop(%go, %x) counted : (tensor<i1>, !t) -> tensor<i1> {
  ^bb0(%flag: tensor<i1>, %a: !t):
    tcc.yield %flag : tensor<i1>
  }
  // CHECK: tcc.measure %arg2 as "count0[0:25:100]" : tensor<i64>
  tcc.measure %n as "count0[0:25:100]" : tensor<i64>
  return
}
