// RUN: tcc-opt %s --split-input-file --verify-diagnostics

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{must hold just one parallel linalg op}}
  tcc.nest {}
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  %from = tcc.view %x start 0 strides [1] : !b to !b
  %to = tcc.view %y start 0 strides [1] : !b to !b
  // expected-error @below {{needs a fill and then its steps}}
  tcc.nest sum {
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                    iterator_types = ["parallel"]} ins(%from : !b) outs(%to : !b) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    }
  }
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  %from = tcc.view %x start 0 strides [1] : !b to !b
  %to = tcc.view %y start 0 strides [1] : !b to !b
  tcc.nest {
    // expected-error @below {{has an operand that is neither a view nor an accumulator}}
    linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                    iterator_types = ["parallel"]} ins(%x : !b) outs(%to : !b) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    }
  }
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  %from = tcc.view %x start 0 strides [1] : !b to !b
  %to = tcc.view %y start 0 strides [1] : !b to !b
  tcc.nest {
    // expected-error @below {{indices that are linear in its loops}}
    linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (i)>],
                    iterator_types = ["parallel"]} ins(%from : !b) outs(%to : !b) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    }
  }
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{expects parent op}}
  %0 = tcc.accumulator : !b
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{reaches outside}}
  %0 = tcc.view %x start 2 strides [2] : !b to memref<4xf32>
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  %0 = tcc.view %x start 0 strides [4, 1] : !b to memref<2x4xf32>
  // expected-error @below {{cannot make 9 from panels of 2x4}}
  %1 = tcc.panels %0 dim 0 : memref<2x4xf32> to memref<9xf32>
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{needs one amount of padding for each dimension}}
  %0 = tcc.padded %x low [1, 1] : !b to memref<10xf32>
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) {
  // expected-error @below {{belongs in a kernel that has tasks}}
  %0 = tcc.task
}

// -----

!b = memref<8xf32>
tcc.kernel @k reads(%x: !b) writes(%y: !b) attributes {tasks = 1, scratch = 64} {
  // expected-error @below {{lies outside the scratch memory of 64 bytes}}
  %0 = tcc.scratch at 64 : !b
}

// -----

func.func @f(%x: memref<8xf32>) {
  // expected-error @below {{operand #0 must be}}
  %0 = tcc.words %x : memref<8xf32> to memref<8xi32>
  return
}

// -----

func.func @f(%x: vector<4xi32>, %sum: f32) {
  // expected-error @below {{needs words of i32, and for each a sum of i32 or f32}}
  %0 = tcc.dot %x, %x, %sum : vector<4xi32>, f32
  return
}

// -----

tcc.kernel @k reads() writes() {
  // expected-error @below {{is no formula of an extent}}
  %0 = tcc.index "n + 1"
}

// -----

tcc.kernel @k reads() writes() {
  %0 = tcc.index 3
  // expected-error @below {{needs a symbol whose name starts with an underscore}}
  tcc.bind "n[1:8:512]" = %0
}

// -----

func.func @f(%x: vector<4xi32>) {
  // expected-error @below {{a positive run}}
  %0 = tcc.short_dots [%x], [%x], %x run 0 : vector<4xi32>
  return
}
