// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

func.func @reshape(%arg0: tensor<2x3xf32>) {
  // CHECK: tcc.reshape %arg0 :
  %0 = tcc.reshape %arg0 : (tensor<2x3xf32>) -> tensor<6xf32>
  return
}

func.func @transpose(%arg0: tensor<2x3xf32>) {
  // CHECK: tcc.transpose %arg0 [1, 0] :
  %0 = tcc.transpose %arg0 [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return
}

func.func @slice(%arg0: tensor<5xf32>) {
  // CHECK: tcc.slice %arg0 dim 0 start 1 size 2 step 3 :
  %0 = tcc.slice %arg0 dim 0 start 1 size 2 step 3 : (tensor<5xf32>) -> tensor<2xf32>
  return
}

func.func @broadcast(%arg0: tensor<3x1xf32>) {
  // CHECK: tcc.broadcast %arg0 :
  %0 = tcc.broadcast %arg0 : (tensor<3x1xf32>) -> tensor<2x3x4xf32>
  return
}

func.func @concat(%arg0: tensor<2xf32>, %arg1: tensor<3xf32>) {
  // CHECK: tcc.concat %arg0, %arg1 dim 0 :
  %0 = tcc.concat %arg0, %arg1 dim 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return
}

func.func @pad(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // CHECK: tcc.pad %arg0, %arg1 low [-1] high [2] :
  %0 = tcc.pad %arg0, %arg1 low [-1] high [2] : (tensor<4xf32>, tensor<f32>) -> tensor<5xf32>
  return
}

func.func @insert_slice(%arg0: tensor<5xf32>, %arg1: tensor<2xf32>) {
  // CHECK: tcc.insert_slice %arg0, %arg1 dim 0 start 1 step 2 :
  %0 = tcc.insert_slice %arg0, %arg1 dim 0 start 1 step 2
      : (tensor<5xf32>, tensor<2xf32>) -> tensor<5xf32>
  return
}

func.func @gather(%arg0: tensor<2x3xf32>, %arg1: tensor<5x1xi64>) {
  // CHECK: tcc.gather %arg0[%arg1] dims [-1, 1] :
  %0 = tcc.gather %arg0[%arg1] dims [-1, 1] : (tensor<2x3xf32>, tensor<5x1xi64>) -> tensor<5x3xf32>
  return
}

func.func @constant_and_check(%arg0: tensor<3xi1>) {
  // CHECK: tcc.constant "fc.bias" dense<[1, 2]> : tensor<2xi32>
  %0 = tcc.constant "fc.bias" dense<[1, 2]> : tensor<2xi32>
  // CHECK: tcc.check %arg0, "too small" : tensor<3xi1>
  tcc.check %arg0, "too small" : tensor<3xi1>
  return
}

!open = tensor<?xi64, #tcc.sizes<["n[1:8:512]"]>>
!shorter = tensor<?xi64, #tcc.sizes<["n[1:8:512] - 1"]>>

func.func @run_time_extents(%arg0: !open) {
  // CHECK: tcc.range start 0 size "n[1:8:512]" :
  %0 = tcc.range start 0 size "n[1:8:512]" : () -> !open
  // CHECK: tcc.slice %arg0 dim 0 start 1 size "n[1:8:512] - 1" step 1 :
  %1 = tcc.slice %arg0 dim 0 start 1 size "n[1:8:512] - 1" step 1 : (!open) -> !shorter
  return
}
