// RUN: tcc-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<8x64xui8>, %s: tensor<8x1xf32>, %z: tensor<8x2xui8>) {
  // expected-error @below {{scales}}
  %0 = tcc.dequantize_blocks %x, %s, %z block 32 bits 4
      : (tensor<8x64xui8>, tensor<8x1xf32>, tensor<8x2xui8>) -> tensor<8x64xf32>
  return
}

// -----

func.func @f(%x: tensor<3x40xf32>) {
  // expected-error @below {{cannot cut 3x40 into blocks of 32}}
  %0 = tcc.quantize_blocks %x zero_point 128 : (tensor<3x40xf32>) -> tensor<3x10xi32>
  return
}

// -----

func.func @f(%x: tensor<3x64xf32>, %w: tensor<4x608xf16>) {
  // expected-error @below {{does not have the f16 weights of 40x64}}
  %0 = tcc.packed_matmul %x, %w f16 filters 40
      : (tensor<3x64xf32>, tensor<4x608xf16>) -> tensor<3x40xf32>
  return
}

// -----

func.func @f(%x: tensor<3xi64>, %w: tensor<4x608xf16>) {
  // expected-error @below {{channels that fill steps of 4}}
  %0 = tcc.packed_rows %x, %w f16 filters 10 channels 63
      : (tensor<3xi64>, tensor<4x608xf16>) -> tensor<3x63xf32>
  return
}
