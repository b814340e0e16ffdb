// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

func.func @cache() {
  // CHECK: tcc.state "keys" : tensor<100x8xf32>
  %0 = tcc.state "keys" : tensor<100x8xf32>
  // CHECK: tcc.seed : tensor<i64>
  %1 = tcc.seed : tensor<i64>
  // CHECK: tcc.keep "keys", %0 : tensor<100x8xf32>
  tcc.keep "keys", %0 : tensor<100x8xf32>
  // CHECK: tcc.state "count" {value = dense<7> : tensor<i64>} : tensor<i64>
  %2 = tcc.state "count" {value = dense<7> : tensor<i64>} : tensor<i64>
  return
}
