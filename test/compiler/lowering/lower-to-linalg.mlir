// RUN: tcc-opt %s --split-input-file --tcc-lower-to-linalg --mlir-print-local-scope | FileCheck %s

!part = tensor<16xf32>

// Both parts are written straight into the concatenation, which is the output.
// CHECK: tcc.kernel @[[KERNEL:[a-z0-9]+]] reads(%arg0: memref<16xf32>) writes(%arg1: memref<16xf32>)
// CHECK: linalg.generic
// CHECK: arith.negf
// CHECK: tcc.plan @in_place reads(%arg0: memref<16xf32>) writes(%arg1: memref<32xf32>)
// CHECK-NEXT: tcc.launch @[[KERNEL]] reads(%arg0 : {{.*}}) writes(%arg1 : {{.*}}) at [0, 0]
// CHECK-NEXT: tcc.launch @{{.*}} reads(%arg0 : {{.*}}) writes(%arg1 : {{.*}}) at [0, 16]
// CHECK-NEXT: {{^ *[}]$}}
func.func @in_place(%x: !part) -> tensor<32xf32> {
  %y = tcc.fused %x attributes {order = array<i64: 0>} : (!part) -> !part {
  ^bb0(%a: !part):
    %out = tcc.neg %a : (!part) -> !part
    tcc.yield %out : !part
  }
  %z = tcc.fused %x attributes {order = array<i64: 0>} : (!part) -> !part {
  ^bb0(%a: !part):
    %out = tcc.neg %a : (!part) -> !part
    tcc.yield %out : !part
  }
  %both = tcc.concat %y, %z dim 0 {order = array<i64: 0>} : (!part, !part) -> tensor<32xf32>
  return %both : tensor<32xf32>
}

// -----

// CHECK: tcc.view %arg0 start 0 strides [2] : memref<5xf32> to memref<3xf32>
// CHECK: tcc.plan @a_view_is_an_offset_and_strides
// CHECK-NEXT: tcc.launch @{{.*}} reads(%arg0 : {{.*}}) writes(%arg1 : {{.*}}) at [1, 0]
func.func @a_view_is_an_offset_and_strides(%x: tensor<8xf32>) -> tensor<3xf32> {
  %y = tcc.slice %x dim 0 start 1 size 3 step 2 : (tensor<8xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

!rows = tensor<4x64xf32>

// A reduction is a fill, its steps and an epilogue, around an accumulator.
// CHECK: tcc.nest sum attributes {widens}
// CHECK: tcc.accumulator : memref<4x1xf64>
// CHECK: linalg.generic
// CHECK: linalg.generic {{.*}}"reduction"]
// CHECK: arith.extf
// CHECK: linalg.generic
// CHECK: arith.truncf
// CHECK: tcc.plan @wide_sum
func.func @wide_sum(%x: !rows) -> tensor<4x1xf32> {
  %y = tcc.fused %x attributes {order = array<i64: 0, 1>} : (!rows) -> tensor<4x1xf32> {
  ^bb0(%a: !rows):
    %sum = tcc.reduce sum %a dims [1] : (!rows) -> tensor<4x1xf64>
    %out = tcc.cast %sum : (tensor<4x1xf64>) -> tensor<4x1xf32>
    tcc.yield %out : tensor<4x1xf32>
  }
  return %y : tensor<4x1xf32>
}

// -----

!rows = tensor<64x4xf32>

// CHECK: scf.forall
// CHECK: tcc.scratch : memref<4xf64>
// CHECK: scf.for {{.*}} to %c64
// CHECK: arith.addf {{.*}} : f64
// CHECK: tcc.plan @a_scan_steps_through_its_rows
func.func @a_scan_steps_through_its_rows(%x: !rows) -> !rows {
  %y = tcc.fused %x attributes {order = array<i64: 0, 1>} : (!rows) -> !rows {
  ^bb0(%a: !rows):
    %out = tcc.scan sum %a dim 0 : (!rows) -> !rows
    tcc.yield %out : !rows
  }
  return %y : !rows
}

// -----

// CHECK: tcc.plan @check_and_weights
// CHECK-NEXT: tcc.stop_if %arg0 at 0, "failed"
// CHECK-NEXT: tcc.weights dense<[1, 2]> : tensor<2xi32> as memref<2xi32>
func.func @check_and_weights(%failed: tensor<i1>) -> tensor<2xi32> {
  tcc.check %failed, "failed" : tensor<i1>
  %w = tcc.constant dense<[1, 2]> : tensor<2xi32>
  return %w : tensor<2xi32>
}

// -----

!t = tensor<4xf32>

// Each branch writes the outputs of the `tcc.if`.
// CHECK: tcc.plan @branches
// CHECK-NEXT: %[[RESULT:.*]] = tcc.buffer
// CHECK-NEXT: tcc.branch %arg0 at 0
// CHECK-NEXT: tcc.launch @{{.*}} reads(%arg1 : {{.*}}) writes(%[[RESULT]] :
// CHECK-NEXT: } else {
// CHECK-NEXT: tcc.launch @{{.*}} reads(%arg2 : {{.*}}) writes(%[[RESULT]] :
func.func @branches(%flag: tensor<i1>, %x: !t, %y: !t) -> !t {
  %0 = tcc.if %flag(%x, %y) : (tensor<i1>, !t, !t) -> !t {
  ^bb0(%a: !t, %b: !t):
    tcc.yield %a : !t
  } else {
  ^bb0(%a: !t, %b: !t):
    tcc.yield %b : !t
  }
  return %0 : !t
}
