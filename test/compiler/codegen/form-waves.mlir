// RUN: tcc-opt %s --tcc-form-waves | FileCheck %s

!buffer = memref<10xf32>

tcc.kernel @kernel reads(%x: !buffer) writes(%y: !buffer) {}

// CHECK-LABEL: @branches_run_side_by_side
// CHECK: tcc.launch {{.*}}[0, 0]{{$}}
// CHECK: tcc.launch {{.*}}[0, 0]{{$}}
// CHECK: tcc.launch {{.*}}{joins}
// CHECK: tcc.launch {{.*}}[0, 0]{{$}}
tcc.plan @branches_run_side_by_side reads(%x: !buffer) writes(%y: !buffer) {
  %a = tcc.buffer : !buffer
  tcc.launch @kernel reads(%x : !buffer) writes(%a : !buffer) at [0, 0]
  %b = tcc.buffer : !buffer
  tcc.launch @kernel reads(%a : !buffer) writes(%b : !buffer) at [0, 0]
  %c = tcc.buffer : !buffer
  tcc.launch @kernel reads(%x : !buffer) writes(%c : !buffer) at [0, 0]
  tcc.launch @kernel reads(%c : !buffer) writes(%y : !buffer) at [0, 0]
}

// CHECK-LABEL: @a_write_waits_for_readers_writers_and_checks
// CHECK-NOT: joins
tcc.plan @a_write_waits_for_readers_writers_and_checks reads(%x: !buffer, %flag: memref<1xi8>)
    writes(%y: !buffer, %z: !buffer) {
  %old = tcc.state_buffer "kept" : !buffer
  %new = tcc.state_buffer "kept" : !buffer
  tcc.launch @kernel reads(%old : !buffer) writes(%y : !buffer) at [0, 0]
  tcc.launch @kernel reads(%x : !buffer) writes(%new : !buffer) at [0, 0]
  tcc.launch @kernel reads(%x : !buffer) writes(%new : !buffer) at [0, 0]
  tcc.stop_if %flag at 0, "no" : memref<1xi8>
  tcc.launch @kernel reads(%x : !buffer) writes(%z : !buffer) at [0, 0]
}
