// RUN: tcc-opt %s --tcc-plan-memory | FileCheck %s

!buffer = memref<10xf32>

tcc.kernel @kernel reads(%x: !buffer) writes(%y: !buffer) {}

// CHECK-LABEL: @a_freed_place_is_used_again
// CHECK-SAME: workspace = 128
// CHECK: tcc.buffer at 0
// CHECK: tcc.buffer at 64
// CHECK: tcc.buffer at 0
tcc.plan @a_freed_place_is_used_again reads() writes() {
  %a = tcc.buffer : !buffer
  %b = tcc.buffer : !buffer
  tcc.launch @kernel reads(%a : !buffer) writes(%b : !buffer) at [0, 0]
  %c = tcc.buffer : !buffer
  tcc.launch @kernel reads(%b : !buffer) writes(%c : !buffer) at [0, 0]
}

// CHECK-LABEL: @what_backward_reads_stays
// CHECK: tcc.buffer at 0
// CHECK: tcc.buffer at 64
tcc.plan @what_backward_reads_stays reads() writes(%x: !buffer) {
  %saved = tcc.buffer : !buffer
  tcc.end_forward 0
  tcc.launch @kernel reads(%saved : !buffer) writes(%x : !buffer) at [0, 0]
  %later = tcc.buffer : !buffer
  tcc.launch @kernel reads(%x : !buffer) writes(%later : !buffer) at [0, 0]
}

// CHECK-LABEL: @branches_share_what_is_free
// CHECK: tcc.buffer at 0
// CHECK: tcc.buffer at 64
// CHECK: else
// CHECK: tcc.buffer at 64
tcc.plan @branches_share_what_is_free reads(%flag: memref<1xi8>) writes() {
  %outer = tcc.buffer : !buffer
  tcc.branch %flag at 0 : memref<1xi8> {
    %a = tcc.buffer : !buffer
    tcc.launch @kernel reads(%outer : !buffer) writes(%a : !buffer) at [0, 0]
  } else {
    %b = tcc.buffer : !buffer
    tcc.launch @kernel reads(%outer : !buffer) writes(%b : !buffer) at [0, 0]
  }
}

// CHECK-LABEL: @a_wave_frees_nothing_before_its_end
// CHECK: tcc.buffer at 0
// CHECK: tcc.buffer at 64
tcc.plan @a_wave_frees_nothing_before_its_end reads(%x: !buffer) writes(%y: !buffer) {
  %a = tcc.buffer : !buffer
  tcc.launch @kernel reads(%a : !buffer) writes(%y : !buffer) at [0, 0]
  %b = tcc.buffer : !buffer
  tcc.launch @kernel reads(%x : !buffer) writes(%b : !buffer) at [0, 0] {joins}
}
