// RUN: tcc-opt %s --tcc-pack-weights --mlir-elide-resource-strings-if-larger=8 | FileCheck %s

!rows = tensor<96x512xf32>
!weights = tensor<512x110xf32>
!result = tensor<96x110xf32>
#tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>

// CHECK-LABEL: @constants_are_packed_in_panels
// CHECK: tcc.constant dense_resource<[[PACKED:.*]]> : tensor<7x512x16xf32>
// CHECK: tcc.unpack {{.*}} -> tensor<512x110xf32>
func.func @constants_are_packed_in_panels(%x: !rows) -> !result {
  %w = tcc.constant dense<0.5> : !weights
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 1>, tile = #tile} : (!rows, !weights) -> !result {
  ^bb0(%a: !rows, %b: !weights):
    %out = tcc.matmul %a, %b : (!rows, !weights) -> !result
    tcc.yield %out : !result
  }
  return %y : !result
}

// CHECK: @equal_weights_are_packed_once
// CHECK-NEXT: tcc.constant dense_resource<[[PACKED]]>
func.func @equal_weights_are_packed_once(%x: !rows) -> !result {
  %w = tcc.constant dense<0.5> : !weights
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 1>, tile = #tile} : (!rows, !weights) -> !result {
  ^bb0(%a: !rows, %b: !weights):
    %out = tcc.matmul %a, %b : (!rows, !weights) -> !result
    tcc.yield %out : !result
  }
  return %y : !result
}

// CHECK: @other_constants_are_not_confused_with_them
// CHECK-NOT: [[PACKED]]>
// CHECK: tcc.unpack
func.func @other_constants_are_not_confused_with_them(%x: !rows) -> !result {
  %w = tcc.constant dense<0.25> : !weights
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 1>, tile = #tile} : (!rows, !weights) -> !result {
  ^bb0(%a: !rows, %b: !weights):
    %out = tcc.matmul %a, %b : (!rows, !weights) -> !result
    tcc.yield %out : !result
  }
  return %y : !result
}

// CHECK-LABEL: @inputs_are_read_as_they_lie
// CHECK: tcc.fused %arg0, %arg1
// CHECK-NOT: tcc.unpack
func.func @inputs_are_read_as_they_lie(%x: !rows, %w: !weights) -> !result {
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 1>, tile = #tile} : (!rows, !weights) -> !result {
  ^bb0(%a: !rows, %b: !weights):
    %out = tcc.matmul %a, %b : (!rows, !weights) -> !result
    tcc.yield %out : !result
  }
  return %y : !result
}
