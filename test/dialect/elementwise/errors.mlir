// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.and %arg0, %arg1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.or %arg0, %arg1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.xor %arg0, %arg1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast 3 with 4}}
  %0 = tcc.add %arg0, %arg1 : (tensor<3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast 3 with 4}}
  %0 = tcc.mul %arg0, %arg1 : (tensor<3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast 3 with 4}}
  %0 = tcc.maximum %arg0, %arg1 : (tensor<3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast 3 with 4}}
  %0 = tcc.leaky_relu %arg0, %arg1 : (tensor<3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xi64>) {
  // expected-error @below {{mixes f32 and i64}}
  %0 = tcc.sub %arg0, %arg1 : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xi64>) {
  // expected-error @below {{mixes f32 and i64}}
  %0 = tcc.div %arg0, %arg1 : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xi64>) {
  // expected-error @below {{mixes f32 and i64}}
  %0 = tcc.rem %arg0, %arg1 : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<3xi64>) {
  // expected-error @below {{mixes f32 and i64}}
  %0 = tcc.minimum %arg0, %arg1 : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>, %arg1: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.pow %arg0, %arg1 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>) {
  // expected-error @below {{gives 'tensor<3xf32>', not 'tensor<4xf32>'}}
  %0 = tcc.neg %arg0 : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>) {
  // expected-error @below {{gives 'tensor<3xf32>', not 'tensor<4xf32>'}}
  %0 = tcc.abs %arg0 : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>) {
  // expected-error @below {{gives 'tensor<3xf32>', not 'tensor<4xf32>'}}
  %0 = tcc.relu %arg0 : (tensor<3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.floor %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.ceil %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.round %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.sqrt %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.exp %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.expm1 %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.log %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.log1p %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.sin %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.cos %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.atan %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.tanh %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.erf %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.sigmoid %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.silu %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.gelu %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.detach %arg0 : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<f64>, %arg2: tensor<i32>, %arg3: tensor<3xi32>, %arg4: tensor<i32>) {
  // expected-error @below {{mixes f32 and f64}}
  %0 = tcc.dropout %arg0, %arg1, %arg2, %arg3, %arg4
      : (tensor<3xf32>, tensor<f64>, tensor<i32>, tensor<3xi32>, tensor<i32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
  // expected-error @below {{gives 'tensor<3xi1>'}}
  %0 = tcc.compare lt %arg0, %arg1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xi1>, %arg1: tensor<3xf32>, %arg2: tensor<f64>) {
  // expected-error @below {{mixes f32 and f64}}
  %0 = tcc.where %arg0, %arg1, %arg2 : (tensor<3xi1>, tensor<3xf32>, tensor<f64>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%arg0: tensor<3xf32>) {
  // expected-error @below {{gives 'tensor<3xui8>'}}
  %0 = tcc.saturate %arg0 : (tensor<3xf32>) -> tensor<3xi8>
  return
}

// -----

func.func @f(%arg0: tensor<3xf16>) {
  // expected-error @below {{gives 'tensor<3xf32>'}}
  %0 = tcc.cast %arg0 : (tensor<3xf16>) -> tensor<1x3xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.hash %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}
