// RUN: tcc-opt %s | tcc-opt | FileCheck %s
// RUN: tcc-opt %s --emit-bytecode | tcc-opt | FileCheck %s

!bytes = memref<8xi8>

// CHECK: tcc.kernel @copy reads(%arg0: memref<8xi8>) writes(%arg1: memref<4xi8>) attributes {scratch = 0 : i64, tasks = 2 : i64}
tcc.kernel @copy reads(%x: !bytes) writes(%y: memref<4xi8>) attributes {scratch = 0, tasks = 2} {}

// CHECK: tcc.plan @main reads() writes(%arg0: memref<8xi8>) attributes {workspace = 128 : i64}
tcc.plan @main reads() writes(%y: !bytes) attributes {workspace = 128} {
  // CHECK: tcc.weights dense<1> : tensor<2x4xi8> as memref<8xi8>
  %0 = tcc.weights dense<1> : tensor<2x4xi8> as !bytes
  // CHECK: tcc.buffer at 64 : memref<8xi8>
  %1 = tcc.buffer at 64 : !bytes
  // CHECK: tcc.state_buffer "keys" : memref<8xi8>
  %2 = tcc.state_buffer "keys" : !bytes
  // CHECK: tcc.branch %0 at 1 : memref<8xi8> {
  tcc.branch %0 at 1 : !bytes {
    // CHECK: tcc.launch @copy reads(%0 : memref<8xi8>) writes(%arg0 : memref<8xi8>) at [0, 4]
    // CHECK-SAME: #tcc.layer<name = "a\22b", op = "copy", schedule = "", flops = 0>
    tcc.launch @copy reads(%0 : !bytes) writes(%y : !bytes) at [0, 4]
        {layer = #tcc.layer<name = "a\22b", op = "copy", schedule = "", flops = 0>}
  } else {
    // CHECK: tcc.stop_if %arg0 at 7, "out of range" : memref<8xi8>
    tcc.stop_if %y at 7, "out of range" : !bytes
  }
  // CHECK: tcc.initial_value 3, dense<0> : tensor<2xi32>
  tcc.initial_value 3, dense<0> : tensor<2xi32>
  // CHECK: tcc.end_forward 2
  tcc.end_forward 2
}

tcc.plan @by_data reads(%flag: memref<1xi8>) writes()
    attributes {symbols = #tcc.sizes<["count0[0:2:9]"]>} {
  // CHECK: tcc.seed_buffer : memref<1xi64>
  %0 = tcc.seed_buffer : memref<1xi64>
  // CHECK: tcc.repeat %arg0 at 0 counted : memref<1xi8>
  tcc.repeat %flag at 0 counted : memref<1xi8> {
    // CHECK: tcc.resize %0 at 0 as "count0[0:2:9]" : memref<1xi64>
    tcc.resize %0 at 0 as "count0[0:2:9]" : memref<1xi64>
  }
}
