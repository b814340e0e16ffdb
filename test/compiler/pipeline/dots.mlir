// RUN: split-file %s %t
// RUN: tcc compile %t/int8.mlir -o %t/a.s --cpu znver4
// RUN: FileCheck %s -DOP=vpdpbusd -DREG=zmm < %t/a.s
// RUN: tcc compile %t/int8.mlir -o %t/a.s --cpu alderlake
// RUN: FileCheck %s -DOP=vpdpbusd -DREG=ymm < %t/a.s
// RUN: tcc compile %t/int8.mlir -o %t/a.s --cpu x86-64-v3
// RUN: FileCheck %s -DOP=vpmaddwd -DREG=ymm --implicit-check-not=vpmaddubsw < %t/a.s
// RUN: tcc compile %t/bf16.mlir -o %t/a.s --cpu znver4
// RUN: FileCheck %s -DOP=vdpbf16ps -DREG=zmm < %t/a.s
// RUN: tcc compile %t/bf16.mlir -o %t/a.s --cpu x86-64-v4
// RUN: FileCheck %s -DOP=vfmadd231ps -DREG=zmm < %t/a.s

// The inner loop uses the best instruction that the processor has, and spills nothing.
// CHECK: [[OP]] {{.*}}[[REG]]
// CHECK-NOT: (%rsp)
// CHECK: {{^.j[a-z]+}}

//--- int8.mlir
func.func @main(%x: tensor<84x512xui8>) -> tensor<84x96xi32> {
  %w = tcc.constant dense<-65> : tensor<512x96xi8>
  %y = tcc.matmul %x, %w : (tensor<84x512xui8>, tensor<512x96xi8>) -> tensor<84x96xi32>
  return %y : tensor<84x96xi32>
}

//--- bf16.mlir
func.func @main(%x: tensor<84x512xbf16>) -> tensor<84x96xf32> {
  %w = tcc.constant dense<0.5> : tensor<512x96xbf16>
  %y = tcc.matmul %x, %w : (tensor<84x512xbf16>, tensor<512x96xbf16>) -> tensor<84x96xf32>
  return %y : tensor<84x96xf32>
}
