// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<1x3x8x8xf32>, %w: tensor<4x2x3x3xf32>) {
  // expected-error @below {{needs 2 input channels, but its input is 1x3x8x8}}
  %0 = tcc.conv2d %x, %w stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1] groups 1
      : (tensor<1x3x8x8xf32>, tensor<4x2x3x3xf32>) -> tensor<1x4x6x6xf32>
  return
}

// -----

func.func @f(%x: tensor<1x3x8x8xf32>, %w: tensor<4x1x3x3xf32>) {
  // expected-error @below {{cannot split a weight of 4x1x3x3 into 3 groups}}
  %0 = tcc.conv2d %x, %w stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1] groups 3
      : (tensor<1x3x8x8xf32>, tensor<4x1x3x3xf32>) -> tensor<1x4x6x6xf32>
  return
}

// -----

func.func @f(%x: tensor<1x1x2x2xf32>) {
  // expected-error @below {{has a kernel that spans 3, but an input of 2 with padding 0 and 0}}
  %0 = tcc.max_pool2d %x kernel [3, 3] stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1]
      : (tensor<1x1x2x2xf32>) -> tensor<1x1x1x1xf32>
  return
}

// -----

func.func @f(%x: tensor<1x1x2x2xf32>) {
  // expected-error @below {{needs a stride from 1 to 4194304, but has 0}}
  %0 = tcc.max_pool2d %x kernel [1, 1] stride [0, 1] padding [0, 0, 0, 0] dilation [1, 1]
      : (tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast 3 with 4}}
  %0 = tcc.add %x, %y : (tensor<3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>, %y: tensor<3xi64>) {
  // expected-error @below {{mixes f32 and i64}}
  %0 = tcc.add %x, %y : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<3xf32>) {
  // expected-error @below {{gives 'tensor<3xf32>', not 'tensor<4xf32>'}}
  %0 = tcc.relu %x : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot make 7 from 2x3}}
  %0 = tcc.reshape %x : (tensor<2x3xf32>) -> tensor<7xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{has dimension 1 twice}}
  %0 = tcc.transpose %x [1, 1] : (tensor<2x3xf32>) -> tensor<3x3xf32>
  return
}

// -----

func.func @f(%x: tensor<5xf32>) {
  // expected-error @below {{cannot take 3 positions from 1 with step 2 out of 5}}
  %0 = tcc.slice %x dim 0 start 1 size 3 step 2 : (tensor<5xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot multiply 2x3 by 2x3}}
  %0 = tcc.matmul %x, %x : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %w: tensor<4x5xf32>) {
  // expected-error @below {{needs 5 input features, but its input is 2x3}}
  %0 = tcc.linear %x, %w : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>, %s: tensor<2xf32>) {
  // expected-error @below {{needs its mean to be 3, but it is 2}}
  %0 = tcc.batch_norm %x, %s, %s, %s, %s eps 0.1
      : (tensor<2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
      -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2xi1>) {
  // expected-error @below {{cannot take the sum of bools}}
  %0 = tcc.reduce sum %x dims [0] : (tensor<2xi1>) -> tensor<1xi1>
  return
}
