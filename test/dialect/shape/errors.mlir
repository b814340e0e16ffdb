// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%arg0: tensor<2x3xf32>) {
  // expected-error @below {{cannot make 7 from 2x3}}
  %0 = tcc.reshape %arg0 : (tensor<2x3xf32>) -> tensor<7xf32>
  return
}

// -----

func.func @f(%arg0: tensor<2x3xf32>) {
  // expected-error @below {{has dimension 1 twice}}
  %0 = tcc.transpose %arg0 [1, 1] : (tensor<2x3xf32>) -> tensor<3x3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<5xf32>) {
  // expected-error @below {{cannot take 3 positions from 1 with step 2 out of 5}}
  %0 = tcc.slice %arg0 dim 0 start 1 size 3 step 2 : (tensor<5xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<2x3xf32>) {
  // expected-error @below {{cannot stretch 2x3 to 2x4}}
  %0 = tcc.broadcast %arg0 : (tensor<2x3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<2x3xf32>, %arg1: tensor<2x4xf32>) {
  // expected-error @below {{needs its input to be 2x3, but it is 2x4}}
  %0 = tcc.concat %arg0, %arg1 dim 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @below {{cannot pad 4 by -5 and 0}}
  %0 = tcc.pad %arg0, %arg1 low [-5] high [0] : (tensor<4xf32>, tensor<f32>) -> tensor<0xf32>
  return
}

// -----

func.func @f(%arg0: tensor<5xf32>, %arg1: tensor<2xf32>) {
  // expected-error @below {{cannot take 2 positions from 4 with step 1 out of 5}}
  %0 = tcc.insert_slice %arg0, %arg1 dim 0 start 4 step 1
      : (tensor<5xf32>, tensor<2xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @f(%arg0: tensor<2x3xf32>, %arg1: tensor<5xi64>) {
  // expected-error @below {{has 1 indices for 2 indexed dimensions}}
  %0 = tcc.gather %arg0[%arg1] dims [-1, -1] : (tensor<2x3xf32>, tensor<5xi64>) -> tensor<5xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{must be dense or a dense resource}}
  %0 = tcc.constant sparse<[[0]], [1.0]> : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // expected-error @below {{operand #0 must be}}
  tcc.check %x, "no truths" : tensor<3xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{has the negative size n - 9}}
  %0 = tcc.range start 0 size "n[1:8:512] - 9" : () -> tensor<1xi64>
  return
}
