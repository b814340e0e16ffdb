// RUN: tcc-opt %s --split-input-file --verify-diagnostics --tcc-expand-dots \
// RUN:   | FileCheck %s --implicit-check-not=tcc.dot --implicit-check-not=tcc.words

!words = vector<16xi32>
!sums = vector<16xf32>

// CHECK-LABEL: @with_instructions
// CHECK: llvm.call_intrinsic "llvm.x86.avx512.vpdpbusd.512"
// CHECK: llvm.call_intrinsic "llvm.x86.avx512bf16.dpbf16ps.512"
module attributes {tcc.machine = {vector_bytes = 64, int8_dot = 1, bf16_dot = 1}} {
  func.func @with_instructions(%a: !words, %b: !words, %sum: !sums) -> (!words, !sums) {
    %0 = tcc.dot %a, %b, %a : !words, !words
    %1 = tcc.dot %a, %b, %sum : !words, !sums
    return %0, %1 : !words, !sums
  }
}

// -----

!words = vector<4xi32>
!sums = vector<4xf32>

// CHECK-LABEL: @without
// CHECK-NOT: llvm.call_intrinsic
// CHECK-COUNT-2: arith.muli {{.*}} : vector<8xi32>
// CHECK-COUNT-2: vector.fma
func.func @without(%a: !words, %b: !words, %sum: !sums) -> (!words, !sums) {
  %0 = tcc.dot %a, %b, %a : !words, !words
  %1 = tcc.dot %a, %b, %sum : !words, !sums
  return %0, %1 : !words, !sums
}

// -----

// CHECK-LABEL: @a_word_is_four_bytes_from_any_offset
// CHECK-NEXT: %[[BYTES:.*]] = vector.load %arg0[%arg1] : memref<64xi8>, vector<4xi8>
// CHECK-NEXT: llvm.bitcast %[[BYTES]] : vector<4xi8> to i32
func.func @a_word_is_four_bytes_from_any_offset(%x: memref<64xi8>, %at: index) -> i32 {
  %words = tcc.words %x : memref<64xi8> to memref<64xi32>
  %word = memref.load %words[%at] : memref<64xi32>
  return %word : i32
}

// -----

func.func @words_cannot_be_written(%x: memref<64xi8>, %at: index, %word: i32) {
  %words = tcc.words %x : memref<64xi8> to memref<64xi32>
  // expected-error @below {{uses words other than by loading them}}
  memref.store %word, %words[%at] : memref<64xi32>
  return
}

// -----

!words = vector<8xi32>

// CHECK-LABEL: @small_pairs_add_in_16_bits
// CHECK: llvm.call_intrinsic "llvm.x86.avx2.pmadd.ub.sw"
// CHECK: llvm.call_intrinsic "llvm.x86.avx2.pmadd.wd"
module attributes {tcc.machine = {vector_bytes = 32, short_dot_bytes = 32}} {
  func.func @small_pairs_add_in_16_bits(%a: !words, %b: !words) -> !words {
    %0 = tcc.dot %a, %b, %a {small_pairs} : !words, !words
    return %0 : !words
  }
}
