// RUN: tcc-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{takes 'memref<2x2xf32>', which is no flat buffer}}
tcc.kernel @k reads(%x: memref<2x2xf32>) writes() {}

// -----

tcc.kernel @k reads(%x: memref<8xi8>) writes() {
  %i = arith.constant 0 : index
  %zero = arith.constant 0 : i8
  %all = tcc.view %x start 0 strides [1] : memref<8xi8> to memref<8xi8>
  // expected-error @below {{writes a buffer that may only be read}}
  memref.store %zero, %all[%i] : memref<8xi8>
}

// -----

// expected-error @below {{needs an array for each of its buffers}}
tcc.plan @main reads() writes() attributes {arrays = array<i64: 0>} {}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{is neither a buffer nor a step of a plan}}
  %0 = memref.alloc() : !b
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{writes a buffer that may only be read}}
  tcc.launch @k reads(%y : !b) writes(%x : !b) at [0, 0]
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  %w = tcc.weights dense<1> : tensor<8xi8> as !b
  // expected-error @below {{writes to weights}}
  tcc.launch @k reads(%x : !b) writes(%w : !b) at [0, 0]
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{finds no kernel @other}}
  tcc.launch @other reads(%x : !b) writes(%y : !b) at [0, 0]
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{needs 1 buffers to read and 1 to write}}
  tcc.launch @k writes(%y, %y : !b, !b) at [0, 0]
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{finds no 'memref<8xi8>' at 1 of 'memref<8xi8>'}}
  tcc.launch @k reads(%x : !b) writes(%y : !b) at [0, 1]
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) attributes {workspace = 64} {
  // expected-error @below {{lies outside the workspace of 64 bytes}}
  %0 = tcc.buffer at 60 : !b
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{finds no byte at 8}}
  tcc.stop_if %x at 8, "failed" : !b
}

// -----

!b = memref<8xi8>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {}
tcc.plan @main reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{finds no byte at -1}}
  tcc.branch %x at -1 : !b {} else {}
}

// -----

func.func @f() {
  // expected-error @below {{result #0 must be}}
  %0 = tcc.weights dense<1> : tensor<8xi8> as memref<?xi8>
  return
}

// -----

func.func @f() {
  // expected-error @below {{requires attribute 'outputs'}}
  "tcc.end_forward"() : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{requires attribute 'value'}}
  "tcc.initial_value"() {array = 0} : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @below {{result #0 must be}}
  %0 = tcc.state_buffer "a" : memref<2x4xi8>
  return
}

// -----

tcc.plan @main reads(%flag: memref<1xi8>) writes() {
  // expected-error @below {{}}
  tcc.repeat %flag at 1 : memref<1xi8> {
  ^bb0:
  }
}

// -----

tcc.plan @main reads(%count: memref<1xi64>) writes() {
  // expected-error @below {{one of its plan's symbols}}
  tcc.resize %count at 0 as "count0[0:2:9]" : memref<1xi64>
}

// -----

tcc.plan @main reads() writes() {
  // expected-error @below {{result #0 must be}}
  %0 = "tcc.seed_buffer"() : () -> tensor<i64>
}
