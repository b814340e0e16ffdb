// RUN: tcc-opt %s --tcc-lower-to-llvm | FileCheck %s --implicit-check-not=@main --implicit-check-not=tcc.

// A buffer is a bare pointer, and a multiply-add never becomes a call.
// CHECK: llvm.func @kernel(%arg0: !llvm.ptr, %arg1: i64, %arg2: !llvm.ptr)
// CHECK: llvm.intr.fmuladd
// CHECK: llvm.store
tcc.kernel @kernel reads() writes(%x: memref<4xf32>) attributes {tasks = 4, scratch = 0} {
  %task = tcc.task
  %value = memref.load %x[%task] : memref<4xf32>
  %result = math.fma %value, %value, %value : f32
  memref.store %result, %x[%task] : memref<4xf32>
}

tcc.plan @main reads() writes(%x: memref<4xf32>) {
  tcc.launch @kernel writes(%x : memref<4xf32>) at [0]
}
