// RUN: tcc-opt %s --split-input-file --verify-diagnostics --tcc-lower-to-loops \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic --implicit-check-not=tcc.nest

// CHECK-LABEL: @a_sum_goes_through_memory
// CHECK: %[[TERMS:.*]] = memref.reinterpret_cast %arg0 to offset: [0], sizes: [640], strides: [1]
// CHECK: memref.store
// CHECK: scf.for %[[I:.*]] = %{{.*}} to %c640
// CHECK: memref.load %[[TERMS]]
// CHECK: memref.store
tcc.kernel @a_sum_goes_through_memory reads(%x: memref<640xf32>) writes(%y: memref<1xf64>) {
  %terms = tcc.view %x start 0 strides [1] : memref<640xf32> to memref<640xf32>
  %sum = tcc.view %y start 0 strides [] : memref<1xf64> to memref<f64>
  tcc.nest sum attributes {widens} {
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
  }
}

// -----

tcc.kernel @padding_must_be_stored reads(%x: memref<8xf32>) writes() {
  // expected-error @below {{needs tcc-vectorize}}
  %0 = tcc.padded %x low [1] : memref<8xf32> to memref<10xf32>
}
