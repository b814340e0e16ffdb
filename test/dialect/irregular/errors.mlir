// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<9x8xf32>, %at: tensor<2x1xi64>) {
  // expected-error @below {{updates}}
  %0 = tcc.scatter %x[%at], %x dim 0
      : (tensor<9x8xf32>, tensor<2x1xi64>, tensor<9x8xf32>) -> tensor<9x8xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{cannot take 5 of 4 values}}
  %0 = tcc.sort %x count 5 : (tensor<4xf32>) -> tensor<5xi64>
  return
}

// -----

func.func @f(%boxes: tensor<2x9x4xf32>, %all: tensor<2x9xi1>, %most: tensor<f32>, %n: tensor<i64>) {
  // expected-error @below {{corners}}
  %0 = tcc.suppress %boxes, %all, %most, %n
      : (tensor<2x9x4xf32>, tensor<2x9xi1>, tensor<f32>, tensor<i64>) -> tensor<2x9xi1>
  return
}
