// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

// CHECK-LABEL: @windows
func.func @windows(%x: tensor<1x4x5x5xf32>, %w: tensor<4x2x3x3xf32>, %bias: tensor<4xf32>) {
  // CHECK: tcc.conv2d %arg0, %arg1, %arg2 stride [2, 1] padding [1, 0, 1, 2] dilation [1, 2] groups 2
  %0 = tcc.conv2d %x, %w, %bias stride [2, 1] padding [1, 0, 1, 2] dilation [1, 2] groups 2
      : (tensor<1x4x5x5xf32>, tensor<4x2x3x3xf32>, tensor<4xf32>) -> tensor<1x4x3x3xf32>
  // CHECK: tcc.conv_transpose2d %arg0, %arg1 stride [2, 2] padding [1, 1, 0, -1]
  %1 = tcc.conv_transpose2d %x, %w stride [2, 2] padding [1, 1, 0, -1] dilation [1, 1] groups 2
      : (tensor<1x4x5x5xf32>, tensor<4x2x3x3xf32>) -> tensor<1x4x10x11xf32>
  // A last window that would start in the padding does not count.
  // CHECK: tcc.max_pool2d %arg0 kernel [2, 2] {{.*}} ceil_mode : {{.*}} -> tensor<1x4x3x3xf32>
  %2 = tcc.max_pool2d %x kernel [2, 2] stride [2, 2] padding [1, 1, 1, 1] dilation [1, 1] ceil_mode
      : (tensor<1x4x5x5xf32>) -> tensor<1x4x3x3xf32>
  // CHECK: tcc.adaptive_avg_pool2d %arg0 size [2, 3]
  %3 = tcc.adaptive_avg_pool2d %x size [2, 3] : (tensor<1x4x5x5xf32>) -> tensor<1x4x2x3xf32>
  return
}

// CHECK-LABEL: @others
func.func @others(%x: tensor<3x4xf32>, %ids: tensor<5x1xi64>) {
  // CHECK: tcc.constant "fc.bias" dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]>
  %c = tcc.constant "fc.bias" dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  // CHECK: tcc.compare lt %arg0, %0
  %0 = tcc.compare lt %x, %c : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xi1>
  // CHECK: tcc.check %1, "too small"
  tcc.check %0, "too small" : tensor<3x4xi1>
  // CHECK: tcc.gather %arg0[%arg1] dims [-1, 1]
  %1 = tcc.gather %x[%ids] dims [-1, 1] : (tensor<3x4xf32>, tensor<5x1xi64>) -> tensor<5x4xf32>
  // CHECK: tcc.reduce max %arg0 dims [0]
  %2 = tcc.reduce max %x dims [0] : (tensor<3x4xf32>) -> tensor<1x4xf32>
  // CHECK: tcc.normalize %arg0 dims [1] eps 1.000000e-05
  %3 = tcc.normalize %x dims [1] eps 1.0e-5 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  // CHECK: tcc.slice %arg0 dim 1 start 1 size 2 step 2
  %4 = tcc.slice %x dim 1 start 1 size 2 step 2 : (tensor<3x4xf32>) -> tensor<3x2xf32>
  return
}
