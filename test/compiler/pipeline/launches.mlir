// RUN: tcc-opt %s --split-input-file --tcc-fuse --tcc-assign-layout --tcc-lower-to-linalg \
// RUN:   --tcc-merge-kernels --tcc-plan-memory | FileCheck %s

// Equal kernels are kept once, and write straight into the concatenation, which is the output.
// CHECK: tcc.kernel @[[KERNEL:[a-z0-9]+]]
// CHECK-NOT: tcc.kernel
// CHECK: tcc.plan @in_place {{.*}}workspace = 0
// CHECK-NEXT: tcc.launch @[[KERNEL]] reads(%arg0 : {{.*}}) writes(%arg2 : {{.*}}) at [0, 0]
// CHECK-NEXT: tcc.launch @[[KERNEL]] reads(%arg1 : {{.*}}) writes(%arg2 : {{.*}}) at [0, 16]
// CHECK-NEXT: {{^ *[}]$}}
func.func @in_place(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<32xf32> {
  %0 = tcc.relu %a : (tensor<16xf32>) -> tensor<16xf32>
  %1 = tcc.relu %b : (tensor<16xf32>) -> tensor<16xf32>
  %2 = tcc.concat %0, %1 dim 0 : (tensor<16xf32>, tensor<16xf32>) -> tensor<32xf32>
  return %2 : tensor<32xf32>
}

// -----

!m = tensor<8x8xf32>

// Three intermediate results need only two buffers.
// CHECK: tcc.plan @reuse {{.*}}workspace = 512
// CHECK: tcc.buffer at 0
// CHECK: tcc.buffer at 256
// CHECK: tcc.buffer at 0
func.func @reuse(%x: !m) -> !m {
  %0 = tcc.matmul %x, %x : (!m, !m) -> !m
  %1 = tcc.matmul %0, %x : (!m, !m) -> !m
  %2 = tcc.matmul %1, %x : (!m, !m) -> !m
  %3 = tcc.matmul %2, %x : (!m, !m) -> !m
  return %3 : !m
}

// -----

// Padding is a view, and the window an indexing map.
// CHECK: affine_map<{{.*}} -> (d0, d1, d2 * 2 + d4, d3 * 2 + d5)>
// CHECK: tcc.padded %{{.*}} low [0, 0, 1, 1] : {{.*}} to memref<1x8x7x7xf32>
// CHECK: linalg.generic {{.*}}"reduction", "reduction"]
// CHECK: arith.maximumf
func.func @pool(%x: tensor<1x8x6x6xf32>) -> tensor<1x8x3x3xf32> {
  %0 = tcc.max_pool2d %x kernel [3, 3] stride [2, 2] padding [1, 1, 1, 1] dilation [1, 1]
      : (tensor<1x8x6x6xf32>) -> tensor<1x8x3x3xf32>
  return %0 : tensor<1x8x3x3xf32>
}
