// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

func.func @add(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.add %arg0, %arg1 :
  %0 = tcc.add %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @sub(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.sub %arg0, %arg1 :
  %0 = tcc.sub %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @mul(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.mul %arg0, %arg1 :
  %0 = tcc.mul %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @div(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.div %arg0, %arg1 :
  %0 = tcc.div %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @rem(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.rem %arg0, %arg1 :
  %0 = tcc.rem %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @pow(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.pow %arg0, %arg1 :
  %0 = tcc.pow %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @maximum(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.maximum %arg0, %arg1 :
  %0 = tcc.maximum %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @minimum(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.minimum %arg0, %arg1 :
  %0 = tcc.minimum %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @leaky_relu(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.leaky_relu %arg0, %arg1 :
  %0 = tcc.leaky_relu %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

func.func @and(%arg0: tensor<3xi1>, %arg1: tensor<i1>) {
  // CHECK: tcc.and %arg0, %arg1 :
  %0 = tcc.and %arg0, %arg1 : (tensor<3xi1>, tensor<i1>) -> tensor<3xi1>
  return
}

func.func @or(%arg0: tensor<3xi1>, %arg1: tensor<i1>) {
  // CHECK: tcc.or %arg0, %arg1 :
  %0 = tcc.or %arg0, %arg1 : (tensor<3xi1>, tensor<i1>) -> tensor<3xi1>
  return
}

func.func @xor(%arg0: tensor<3xi1>, %arg1: tensor<i1>) {
  // CHECK: tcc.xor %arg0, %arg1 :
  %0 = tcc.xor %arg0, %arg1 : (tensor<3xi1>, tensor<i1>) -> tensor<3xi1>
  return
}

func.func @neg(%arg0: tensor<3xi64>) {
  // CHECK: tcc.neg %arg0 :
  %0 = tcc.neg %arg0 : (tensor<3xi64>) -> tensor<3xi64>
  return
}

func.func @abs(%arg0: tensor<3xi64>) {
  // CHECK: tcc.abs %arg0 :
  %0 = tcc.abs %arg0 : (tensor<3xi64>) -> tensor<3xi64>
  return
}

func.func @relu(%arg0: tensor<3xi64>) {
  // CHECK: tcc.relu %arg0 :
  %0 = tcc.relu %arg0 : (tensor<3xi64>) -> tensor<3xi64>
  return
}

func.func @floor(%arg0: tensor<3xf64>) {
  // CHECK: tcc.floor %arg0 :
  %0 = tcc.floor %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @ceil(%arg0: tensor<3xf64>) {
  // CHECK: tcc.ceil %arg0 :
  %0 = tcc.ceil %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @round(%arg0: tensor<3xf64>) {
  // CHECK: tcc.round %arg0 :
  %0 = tcc.round %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @sqrt(%arg0: tensor<3xf64>) {
  // CHECK: tcc.sqrt %arg0 :
  %0 = tcc.sqrt %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @exp(%arg0: tensor<3xf64>) {
  // CHECK: tcc.exp %arg0 :
  %0 = tcc.exp %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @expm1(%arg0: tensor<3xf64>) {
  // CHECK: tcc.expm1 %arg0 :
  %0 = tcc.expm1 %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @log(%arg0: tensor<3xf64>) {
  // CHECK: tcc.log %arg0 :
  %0 = tcc.log %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @log1p(%arg0: tensor<3xf64>) {
  // CHECK: tcc.log1p %arg0 :
  %0 = tcc.log1p %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @sin(%arg0: tensor<3xf64>) {
  // CHECK: tcc.sin %arg0 :
  %0 = tcc.sin %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @cos(%arg0: tensor<3xf64>) {
  // CHECK: tcc.cos %arg0 :
  %0 = tcc.cos %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @atan(%arg0: tensor<3xf64>) {
  // CHECK: tcc.atan %arg0 :
  %0 = tcc.atan %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @tanh(%arg0: tensor<3xf64>) {
  // CHECK: tcc.tanh %arg0 :
  %0 = tcc.tanh %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @erf(%arg0: tensor<3xf64>) {
  // CHECK: tcc.erf %arg0 :
  %0 = tcc.erf %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @sigmoid(%arg0: tensor<3xf64>) {
  // CHECK: tcc.sigmoid %arg0 :
  %0 = tcc.sigmoid %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @silu(%arg0: tensor<3xf64>) {
  // CHECK: tcc.silu %arg0 :
  %0 = tcc.silu %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @gelu(%arg0: tensor<3xf64>) {
  // CHECK: tcc.gelu %arg0 :
  %0 = tcc.gelu %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @detach(%arg0: tensor<3xf64>) {
  // CHECK: tcc.detach %arg0 :
  %0 = tcc.detach %arg0 : (tensor<3xf64>) -> tensor<3xf64>
  return
}

func.func @dropout(%arg0: tensor<3xf32>, %arg1: tensor<f32>, %arg2: tensor<i32>, %arg3: tensor<3xi32>, %arg4: tensor<i32>) {
  // CHECK: tcc.dropout %arg0, %arg1, %arg2, %arg3, %arg4 :
  %0 = tcc.dropout %arg0, %arg1, %arg2, %arg3, %arg4
      : (tensor<3xf32>, tensor<f32>, tensor<i32>, tensor<3xi32>, tensor<i32>) -> tensor<3xf32>
  return
}

func.func @compare(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
  // CHECK: tcc.compare lt %arg0, %arg1 :
  %0 = tcc.compare lt %arg0, %arg1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xi1>
  return
}

func.func @where(%arg0: tensor<3xi1>, %arg1: tensor<3xbf16>, %arg2: tensor<bf16>) {
  // CHECK: tcc.where %arg0, %arg1, %arg2 :
  %0 = tcc.where %arg0, %arg1, %arg2
      : (tensor<3xi1>, tensor<3xbf16>, tensor<bf16>) -> tensor<3xbf16>
  return
}

func.func @saturate(%arg0: tensor<3xf32>) {
  // CHECK: tcc.saturate %arg0 :
  %0 = tcc.saturate %arg0 : (tensor<3xf32>) -> tensor<3xui8>
  return
}

func.func @cast(%arg0: tensor<3xf16>) {
  // CHECK: tcc.cast %arg0 :
  %0 = tcc.cast %arg0 : (tensor<3xf16>) -> tensor<3xi16>
  return
}

func.func @hash(%arg0: tensor<i64>, %arg1: tensor<4xi64>) {
  // CHECK: tcc.hash %arg0, %arg1 : (tensor<i64>, tensor<4xi64>) -> tensor<4xi64>
  %0 = tcc.hash %arg0, %arg1 : (tensor<i64>, tensor<4xi64>) -> tensor<4xi64>
  return
}
