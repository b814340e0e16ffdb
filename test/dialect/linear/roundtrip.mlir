// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

func.func @matmul(%arg0: tensor<4x2x3xf32>, %arg1: tensor<3x5xf32>) {
  // CHECK: tcc.matmul %arg0, %arg1 :
  %0 = tcc.matmul %arg0, %arg1 : (tensor<4x2x3xf32>, tensor<3x5xf32>) -> tensor<4x2x5xf32>
  return
}

func.func @linear(%arg0: tensor<2x3xf32>, %arg1: tensor<4x3xf32>, %arg2: tensor<4xf32>) {
  // CHECK: tcc.linear %arg0, %arg1, %arg2 :
  %0 = tcc.linear %arg0, %arg1, %arg2
      : (tensor<2x3xf32>, tensor<4x3xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return
}

func.func @attention(%arg0: tensor<5x4xf32>, %arg1: tensor<7x4xf32>, %arg2: tensor<7x8xf32>, %arg3: tensor<5x7xi1>) {
  // CHECK: tcc.attention %arg0, %arg1, %arg2, %arg3 scale 2.500000e-01 :
  %0 = tcc.attention %arg0, %arg1, %arg2, %arg3 scale 2.500000e-01
      : (tensor<5x4xf32>, tensor<7x4xf32>, tensor<7x8xf32>, tensor<5x7xi1>) -> tensor<5x8xf32>
  return
}

func.func @causal_attention(%arg0: tensor<5x4xf32>, %arg1: tensor<5x2xi64>) {
  // CHECK: tcc.causal_attention %arg0, %arg0, %arg0 scale 2.500000e-01 :
  %0 = tcc.causal_attention %arg0, %arg0, %arg0 scale 0.25
      : (tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>) -> tensor<5x4xf32>
  // CHECK: tcc.streamed_attention %arg0, %arg0, %arg0 within %arg1 scale 2.500000e-01 :
  %1 = tcc.streamed_attention %arg0, %arg0, %arg0 within %arg1 scale 0.25
      : (tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x4xf32>, tensor<5x2xi64>) -> tensor<5x4xf32>
  return
}

// CHECK-LABEL: @attention_gradients
// CHECK: tcc.attention_gradients %arg0, %arg0, %arg0, %arg0 scale 2.500000e-01 causal
func.func @attention_gradients(%x: tensor<9x8xf32>) -> tensor<9x8xf32> {
  %dq, %dk, %dv = tcc.attention_gradients %x, %x, %x, %x scale 0.25 causal
      : (tensor<9x8xf32>, tensor<9x8xf32>, tensor<9x8xf32>, tensor<9x8xf32>)
      -> (tensor<9x8xf32>, tensor<9x8xf32>, tensor<9x8xf32>)
  return %dk : tensor<9x8xf32>
}
