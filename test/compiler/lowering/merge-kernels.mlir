// RUN: tcc-opt %s --tcc-merge-kernels | FileCheck %s --implicit-check-not=@twin

!buffer = memref<4xf32>

// CHECK: tcc.kernel @first
tcc.kernel @first reads() writes(%x: !buffer) {
  %at = arith.constant 0 : index
  %value = arith.constant 1.0 : f32
  memref.store %value, %x[%at] : !buffer
}

tcc.kernel @twin reads() writes(%x: !buffer) {
  %at = arith.constant 0 : index
  %value = arith.constant 1.0 : f32
  memref.store %value, %x[%at] : !buffer
}

// CHECK: tcc.kernel @another_constant
tcc.kernel @another_constant reads() writes(%x: !buffer) {
  %at = arith.constant 0 : index
  %value = arith.constant 2.0 : f32
  memref.store %value, %x[%at] : !buffer
}

// CHECK: tcc.kernel @reads_nothing
tcc.kernel @reads_nothing reads() writes(%x: !buffer) {}
// CHECK: tcc.kernel @writes_nothing
tcc.kernel @writes_nothing reads(%x: !buffer) writes() {}

// CHECK: tcc.plan @main
// CHECK-COUNT-2: tcc.launch @first
// CHECK-NEXT: tcc.launch @another_constant
tcc.plan @main reads() writes(%x: !buffer) {
  tcc.launch @first writes(%x : !buffer) at [0]
  tcc.launch @twin writes(%x : !buffer) at [0]
  tcc.launch @another_constant writes(%x : !buffer) at [0]
}
