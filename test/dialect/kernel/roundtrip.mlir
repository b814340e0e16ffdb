// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

tcc.kernel @sum reads(%x: memref<640xf32>) writes(%y: memref<1xf64>) {
  %terms = tcc.view %x start 0 strides [1] : memref<640xf32> to memref<640xf32>
  %result = tcc.view %y start 0 strides [] : memref<1xf64> to memref<f64>
  // CHECK: tcc.nest sum attributes {widens} {
  tcc.nest sum attributes {widens} {
    // CHECK: tcc.accumulator : memref<f64>
    %sum = tcc.accumulator : memref<f64>
    %zero = arith.constant 0.0 : f64
    linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []}
        outs(%sum : memref<f64>) {
    ^bb0(%out: f64):
      linalg.yield %zero : f64
    }
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
                    iterator_types = ["reduction"]}
        ins(%terms : memref<640xf32>) outs(%sum : memref<f64>) {
    ^bb0(%term: f32, %partial: f64):
      %wide = arith.extf %term : f32 to f64
      %next = arith.addf %partial, %wide : f64
      linalg.yield %next : f64
    }
    linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []}
        ins(%sum : memref<f64>) outs(%result : memref<f64>) {
    ^bb0(%total: f64, %out: f64):
      linalg.yield %total : f64
    }
  }
}

tcc.kernel @views reads(%arg0: memref<8xi8>) writes() attributes {tasks = 2, scratch = 128} {
  // CHECK: tcc.task
  %0 = tcc.task
  // CHECK: tcc.scratch at 64 : memref<4xf32>
  %1 = tcc.scratch at 64 : memref<4xf32>
  // CHECK: tcc.view %arg0[%0] start 1 strides [3, 1] : memref<8xi8> to memref<2x3xi8>
  %2 = tcc.view %arg0[%0] start 1 strides [3, 1] : memref<8xi8> to memref<2x3xi8>
  // CHECK: tcc.panels %2 dim 0 : memref<2x3xi8> to memref<5xi8>
  %3 = tcc.panels %2 dim 0 : memref<2x3xi8> to memref<5xi8>
  // CHECK: tcc.padded %3 low [1] : memref<5xi8> to memref<7xi8>
  %4 = tcc.padded %3 low [1] : memref<5xi8> to memref<7xi8>
  // CHECK: tcc.words %arg0 : memref<8xi8> to memref<8xi32>
  %5 = tcc.words %arg0 : memref<8xi8> to memref<8xi32>
}

func.func @dot(%arg0: vector<4xi32>, %arg1: vector<4xf32>) {
  // CHECK: tcc.dot %arg0, %arg0, %arg1 : vector<4xi32>, vector<4xf32>
  %0 = tcc.dot %arg0, %arg0, %arg1 : vector<4xi32>, vector<4xf32>
  // CHECK: tcc.short_dots[%arg0, %arg0], [%arg0, %arg0], %arg0 run 2 : vector<4xi32>
  %1 = tcc.short_dots [%arg0, %arg0], [%arg0, %arg0], %arg0 run 2 : vector<4xi32>
  return
}

tcc.kernel @extents reads() writes() {
  // CHECK: tcc.index "2 * n[1:8:512] + 1"
  %0 = tcc.index "2 * n[1:8:512] + 1"
  // CHECK: tcc.bind "_0[0:0:9]" =
  tcc.bind "_0[0:0:9]" = %0
}
