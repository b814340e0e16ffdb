// A pass refuses a valid module of another stage with an error, and never crashes on it.

// RUN: split-file %s %t
// RUN: not tcc-opt %t/declaration.mlir --tcc-simplify 2>&1 | FileCheck %t/declaration.mlir
// RUN: not tcc-opt %t/dynamic.mlir --tcc-decompose 2>&1 | FileCheck %t/dynamic.mlir
// RUN: not tcc-opt %t/foreign.mlir --tcc-differentiate 2>&1 | FileCheck %t/foreign.mlir
// RUN: not tcc-opt %t/graph.mlir --tcc-fuse 2>&1 | FileCheck %t/graph.mlir --check-prefix=FUSE
// RUN: not tcc-opt %t/graph.mlir --tcc-decompose --tcc-assign-layout 2>&1 \
// RUN:   | FileCheck %t/graph.mlir --check-prefix=LAYOUT
// RUN: not tcc-opt %t/graph.mlir --tcc-decompose --tcc-fuse --tcc-schedule 2>&1 \
// RUN:   | FileCheck %t/graph.mlir --check-prefix=SCHEDULE
// RUN: not tcc-opt %t/graph.mlir --tcc-vectorize 2>&1 | FileCheck %t/graph.mlir --check-prefix=KERNELS

//--- declaration.mlir
// CHECK: error: 'func.func' op is no function of one block
func.func private @elsewhere(tensor<4xf32>)

//--- dynamic.mlir
// CHECK: error: {{.*}} has 'tensor<?xf32>', but this stage works on tensors with known sizes
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

//--- foreign.mlir
// CHECK: error: 'memref.alloc' op has no place in the graph at this stage
func.func @main() {
  %buffer = memref.alloc() : memref<4xf32>
  return
}

//--- graph.mlir
// FUSE: error: 'tcc.softmax' op needs tcc-decompose first
// LAYOUT: error: 'tcc.reduce' op needs tcc-fuse first
// SCHEDULE: error: 'tcc.fused' op needs tcc-assign-layout first
// KERNELS: error: 'func.func' op needs tcc-lower-to-linalg first
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tcc.softmax %x dim 0 : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
