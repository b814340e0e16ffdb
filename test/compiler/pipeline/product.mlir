// RUN: tcc-opt %s --tcc-set-machine=cpu=x86-64-v4 --tcc-pipeline | FileCheck %s \
// RUN:   --implicit-check-not=linalg.
// RUN: tcc compile %s -o %t.s --cpu x86-64-v4 && FileCheck %s --check-prefix=ASM -DREG=zmm < %t.s
// RUN: tcc compile %s -o %t.s --cpu x86-64-v3 && FileCheck %s --check-prefix=ASM -DREG=ymm < %t.s

// The accumulators are carried by the loop, and the odd columns are stored under a mask.
// CHECK: scf.for {{.*}} iter_args({{.*}}) -> (vector<16xf32>, vector<16xf32>,
// CHECK: vector.broadcast
// CHECK: vector.fma
// CHECK: vector.maskedstore

// The inner loop multiplies and adds in one instruction, and spills nothing.
// ASM: vfmadd231ps {{.*}}[[REG]]
// ASM-NOT: (%rsp)
// ASM: {{^.j[a-z]+}}
func.func @main(%x: tensor<84x256xf32>) -> tensor<84x93xf32> {
  %w = tcc.constant dense<0.5> : tensor<256x93xf32>
  %y = tcc.matmul %x, %w : (tensor<84x256xf32>, tensor<256x93xf32>) -> tensor<84x93xf32>
  %z = tcc.relu %y : (tensor<84x93xf32>) -> tensor<84x93xf32>
  return %z : tensor<84x93xf32>
}
