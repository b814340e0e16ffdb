// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2x2xf32>) {
  // expected-error @below {{holds 2 anchors, but can hold only one}}
  %0 = tcc.fused %x : (tensor<2x2xf32>) -> tensor<1x1xf32> {
  ^bb0(%y: tensor<2x2xf32>):
    %1 = tcc.reduce sum %y dims [0] : (tensor<2x2xf32>) -> tensor<1x2xf32>
    %2 = tcc.reduce sum %1 dims [1] : (tensor<1x2xf32>) -> tensor<1x1xf32>
    tcc.yield %2 : tensor<1x1xf32>
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{must yield 'tensor<3xf32>'}}
  %0 = tcc.fused %x : (tensor<2xf32>) -> tensor<3xf32> {
  ^bb0(%y: tensor<2xf32>):
    tcc.yield %y : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{can hold only fused ops}}
  %0 = tcc.chain %x attributes {block = array<i64: 1>, order = array<i64: 0>}
      : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%y: tensor<2xf32>):
    %1 = tcc.neg %y : (tensor<2xf32>) -> tensor<2xf32>
    tcc.yield %1 : tensor<2xf32>
  }
  return
}

// -----

func.func @f(%x: tensor<?xf32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.unpack %x : (tensor<?xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{has a tile, but no product}}
  %0 = tcc.fused %x attributes {tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>}
      : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%y: tensor<2xf32>):
    tcc.yield %y : tensor<2xf32>
  }
  return
}

// -----

!m = tensor<2x2xf32>
func.func @f(%x: !m) {
  // expected-error @below {{computes an operand of an anchor that takes no prologue}}
  %0 = tcc.fused %x : (!m) -> !m {
  ^bb0(%y: !m):
    %1 = tcc.neg %y : (!m) -> !m
    %2 = tcc.matmul %1, %y : (!m, !m) -> !m
    tcc.yield %2 : !m
  }
  return
}

// -----

!m = tensor<2xf32>
func.func @f(%x: !m) {
  // expected-error @below {{needs one result, or as many as its anchor has}}
  %0:2 = tcc.fused %x : (!m) -> (!m, !m) {
  ^bb0(%y: !m):
    tcc.yield %y, %y : !m, !m
  }
  return
}
