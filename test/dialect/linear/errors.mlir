// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%arg0: tensor<2x3xf32>, %arg1: tensor<2x3xf32>) {
  // expected-error @below {{cannot multiply 2x3 by 2x3}}
  %0 = tcc.matmul %arg0, %arg1 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<2x3xf32>, %arg1: tensor<4x5xf32>) {
  // expected-error @below {{needs 5 input features, but its input is 2x3}}
  %0 = tcc.linear %arg0, %arg1 : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<5x4xf32>, %arg1: tensor<7x4xf32>, %arg2: tensor<7x8xf32>, %arg3: tensor<7x5xi1>) {
  // expected-error @below {{has a mask of 7x5 for scores of 5x7}}
  %0 = tcc.attention %arg0, %arg1, %arg2, %arg3 scale 0.25
      : (tensor<5x4xf32>, tensor<7x4xf32>, tensor<7x8xf32>, tensor<7x5xi1>) -> tensor<5x8xf32>
  return
}

// -----

func.func @f(%arg0: tensor<5x4xf32>, %arg1: tensor<7x4xf32>) {
  // expected-error @below {{cannot multiply 5x7 by 5x4}}
  %0 = tcc.causal_attention %arg0, %arg1, %arg0 scale 0.25
      : (tensor<5x4xf32>, tensor<7x4xf32>, tensor<5x4xf32>) -> tensor<5x4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<4x4xf32>, %arg1: tensor<4x3xi64>) {
  // expected-error @below {{needs a pair of bounds for each query, not 4x3}}
  %0 = tcc.streamed_attention %arg0, %arg0, %arg0 within %arg1 scale 0.25
      : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x3xi64>) -> tensor<4x4xf32>
  return
}

// -----

func.func @gradients_of_shared_keys(%q: tensor<2x9x8xf32>, %k: tensor<9x8xf32>) {
  // expected-error @below {{needs the same leading extents in all operands but the mask}}
  %dq, %dk, %dv = tcc.attention_gradients %q, %k, %k, %q scale 0.25
      : (tensor<2x9x8xf32>, tensor<9x8xf32>, tensor<9x8xf32>, tensor<2x9x8xf32>)
      -> (tensor<2x9x8xf32>, tensor<9x8xf32>, tensor<9x8xf32>)
  return
}
