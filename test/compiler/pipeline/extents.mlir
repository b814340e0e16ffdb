// RUN: tcc-opt %s --tcc-set-machine=cpu=x86-64-v3 --tcc-pipeline | FileCheck %s

!rows = tensor<?x32xf32, #tcc.sizes<["n[1:8:512]", 32]>>

// The tile stays static, while the tasks and the buffer between two kernels follow the extent.
// CHECK: tcc.kernel {{.*}}tasks = #tcc.sizes<
// CHECK: vector.fma {{.*}} : vector<8xf32>
// CHECK: tcc.plan @main {{.*}}symbols = #tcc.sizes<["n[1:8:512]"]>
// CHECK: tcc.buffer {{.*}}"32 * n[1:8:512]"
func.func @main(%x: !rows, %weights: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %y = tcc.matmul %x, %weights : (!rows, tensor<32x32xf32>) -> !rows
  %t = tcc.transpose %y [1, 0] : (!rows) -> tensor<32x?xf32, #tcc.sizes<[32, "n[1:8:512]"]>>
  %z = tcc.matmul %t, %y : (tensor<32x?xf32, #tcc.sizes<[32, "n[1:8:512]"]>>, !rows) -> tensor<32x32xf32>
  return %z : tensor<32x32xf32>
}
