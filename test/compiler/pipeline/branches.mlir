// RUN: tcc-opt %s --tcc-decompose --tcc-fuse --tcc-assign-layout --tcc-schedule --tcc-pack-weights \
// RUN:   --tcc-form-chains --mlir-elide-resource-strings-if-larger=8 | FileCheck %s

!m = tensor<64x64xf32>

// Every pass treats a nested graph as it does a function.
// CHECK: tcc.if
// CHECK: tile = #tcc.tile
// CHECK: tcc.unpack
// CHECK-NEXT: tcc.matmul
// CHECK-NEXT: tcc.relu
// CHECK: } else {
// CHECK: tcc.chain
// CHECK: tcc.exp
func.func @main(%flag: tensor<i1>, %x: !m) -> !m {
  %y = tcc.if %flag(%x) : (tensor<i1>, !m) -> !m {
  ^bb0(%a: !m):
    %w = tcc.constant dense<0.5> : !m
    %0 = tcc.matmul %a, %w : (!m, !m) -> !m
    %1 = tcc.relu %0 : (!m) -> !m
    tcc.yield %1 : !m
  } else {
  ^bb0(%a: !m):
    %0 = tcc.softmax %a dim 1 : (!m) -> !m
    tcc.yield %0 : !m
  }
  return %y : !m
}
