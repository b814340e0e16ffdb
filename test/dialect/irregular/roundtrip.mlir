// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

func.func @scatter(%arg0: tensor<100x8xf32>, %arg1: tensor<2x1xi64>, %arg2: tensor<2x8xf32>) {
  // CHECK: tcc.scatter %arg0[%arg1], %arg2 dim 0 :
  %0 = tcc.scatter %arg0[%arg1], %arg2 dim 0
      : (tensor<100x8xf32>, tensor<2x1xi64>, tensor<2x8xf32>) -> tensor<100x8xf32>
  // CHECK: tcc.scatter sum %arg0[%arg1], %arg2 dim 0 :
  %1 = tcc.scatter sum %arg0[%arg1], %arg2 dim 0
      : (tensor<100x8xf32>, tensor<2x1xi64>, tensor<2x8xf32>) -> tensor<100x8xf32>
  // CHECK: tcc.sort %arg0 count 5 descending : (tensor<100x8xf32>) -> tensor<100x5xi64>
  %2 = tcc.sort %arg0 count 5 descending : (tensor<100x8xf32>) -> tensor<100x5xi64>
  return
}

func.func @suppress(%arg0: tensor<2x4x9xf32>, %arg1: tensor<2x9xi1>, %arg2: tensor<f32>,
                    %arg3: tensor<i64>) {
  // CHECK: tcc.suppress %arg0, %arg1, %arg2, %arg3 :
  %0 = tcc.suppress %arg0, %arg1, %arg2, %arg3
      : (tensor<2x4x9xf32>, tensor<2x9xi1>, tensor<f32>, tensor<i64>) -> tensor<2x9xi1>
  return
}
