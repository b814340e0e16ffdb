// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

!m = tensor<8x8xf32>

func.func @regions(%arg0: !m) {
  // CHECK: tcc.chain %arg0 attributes {block = array<i64: 4, 8>, order = array<i64: 0, 1>}
  %0 = tcc.chain %arg0 attributes {block = array<i64: 4, 8>, order = array<i64: 0, 1>} : (!m) -> !m {
  ^bb0(%x: !m):
    // CHECK: tcc.fused %{{.*}} attributes {tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>}
    %1 = tcc.fused %x attributes {tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>} : (!m) -> !m {
    ^bb0(%y: !m):
      %2 = tcc.matmul %y, %y : (!m, !m) -> !m
      tcc.yield %2 : !m
    }
    tcc.yield %1 : !m
  }
  // CHECK: tcc.unpack %arg0 : (tensor<8x8xf32>) -> tensor<2x3xf32>
  %3 = tcc.unpack %arg0 : (!m) -> tensor<2x3xf32>
  return
}
