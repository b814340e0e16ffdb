// RUN: tcc-opt %s --tcc-vectorize | FileCheck %s --implicit-check-not=linalg.generic --implicit-check-not=tcc.nest

#each = affine_map<(i) -> (i)>

module attributes {tcc.machine = {vector_bytes = 32, vector_registers = 16, fma = 1}} {

// CHECK-LABEL: @a_tail_is_masked
// CHECK: scf.forall (%{{.*}}) in (1)
// CHECK: vector.load {{.*}} vector<8xf32>
// CHECK: vector.maskedload
// CHECK: vector.store {{.*}} vector<5xf32>
tcc.kernel @a_tail_is_masked reads(%x: memref<13xf32>) writes(%y: memref<13xf32>) {
  %from = tcc.view %x start 0 strides [1] : memref<13xf32> to memref<13xf32>
  %to = tcc.view %y start 0 strides [1] : memref<13xf32> to memref<13xf32>
  tcc.nest {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<13xf32>) outs(%to : memref<13xf32>) {
    ^bb0(%in: f32, %out: f32):
      %negated = arith.negf %in : f32
      linalg.yield %negated : f32
    }
  }
}

// CHECK-LABEL: @much_work_makes_many_tasks
// CHECK: scf.forall (%{{.*}}) in (64)
tcc.kernel @much_work_makes_many_tasks reads(%x: memref<1048576xf32>) writes(%y: memref<1048576xf32>) {
  %from = tcc.view %x start 0 strides [1] : memref<1048576xf32> to memref<1048576xf32>
  %to = tcc.view %y start 0 strides [1] : memref<1048576xf32> to memref<1048576xf32>
  tcc.nest {
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%from : memref<1048576xf32>) outs(%to : memref<1048576xf32>) {
    ^bb0(%in: f32, %out: f32):
      %negated = arith.negf %in : f32
      linalg.yield %negated : f32
    }
  }
}

// CHECK-LABEL: @eight_vectors_are_widened_at_once
// CHECK: scf.for {{.*}} -> (vector<8xf64>)
// CHECK-COUNT-7: arith.addf {{.*}} : vector<8xf32>
// CHECK-NEXT: arith.extf
// CHECK-NEXT: arith.addf {{.*}} : vector<8xf64>
tcc.kernel @eight_vectors_are_widened_at_once reads(%x: memref<640xf32>) writes(%y: memref<1xf64>) {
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

}
