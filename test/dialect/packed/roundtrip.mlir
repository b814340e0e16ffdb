// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

func.func @blocks(%arg0: tensor<8x64xui8>, %arg1: tensor<8x2xf32>, %arg2: tensor<8x2xui8>) {
  // CHECK: tcc.dequantize_blocks %arg0, %arg1, %arg2 block 32 bits 4 rounds_input :
  %0 = tcc.dequantize_blocks %arg0, %arg1, %arg2 block 32 bits 4 rounds_input
      : (tensor<8x64xui8>, tensor<8x2xf32>, tensor<8x2xui8>) -> tensor<8x64xf32>
  // CHECK: tcc.quantize_blocks %0 zero_point 128 :
  %1 = tcc.quantize_blocks %0 zero_point 128 : (tensor<8x64xf32>) -> tensor<8x20xi32>
  return
}

func.func @packed(%arg0: tensor<3x64xf32>, %arg1: tensor<4x608xf16>, %arg2: tensor<3xi64>) {
  // CHECK: tcc.packed_matmul %arg0, %arg1 f16 filters 10 :
  %0 = tcc.packed_matmul %arg0, %arg1 f16 filters 10
      : (tensor<3x64xf32>, tensor<4x608xf16>) -> tensor<3x10xf32>
  // CHECK: tcc.packed_rows %arg2, %arg1 f16 filters 10 channels 64 :
  %1 = tcc.packed_rows %arg2, %arg1 f16 filters 10 channels 64
      : (tensor<3xi64>, tensor<4x608xf16>) -> tensor<3x64xf32>
  return
}
