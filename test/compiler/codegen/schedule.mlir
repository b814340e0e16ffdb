// DEFINE: %{quietly} = --mlir-elide-elementsattrs-if-larger=8 --mlir-elide-resource-strings-if-larger=8
// RUN: tcc-opt %s %{quietly} --tcc-schedule | FileCheck %s
// RUN: tcc-opt %s %{quietly} --tcc-schedule=winograd=false | not grep tcc.winograd
// RUN: tcc-opt %s %{quietly} --tcc-schedule=narrow-panels | grep narrow_panels

!rows = tensor<96x512xf32>
!weights = tensor<512x110xf32>
!result = tensor<96x110xf32>
!map = tensor<1x32x64x64xf32>
!filters = tensor<32x32x3x3xf32>
!sums = tensor<2x32x32x3x3xf32>

module attributes {tcc.machine = {vector_bytes = 32, vector_registers = 16, fma = 1}} {

// CHECK-LABEL: @a_tile_fills_the_registers
// CHECK: tile = #tcc.tile<rows = 6, vectors = 2, lanes = 8>
func.func @a_tile_fills_the_registers(%x: !rows) -> !result {
  %w = tcc.constant dense<0.5> : !weights
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 1>} : (!rows, !weights) -> !result {
  ^bb0(%a: !rows, %b: !weights):
    %out = tcc.matmul %a, %b : (!rows, !weights) -> !result
    tcc.yield %out : !result
  }
  return %y : !result
}

// CHECK-LABEL: @weights_need_not_be_constant
// CHECK: tcc.fused %arg0, %arg1 {{.*}} tile = #tcc.tile
func.func @weights_need_not_be_constant(%x: !rows, %w: !weights) -> !result {
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 1>} : (!rows, !weights) -> !result {
  ^bb0(%a: !rows, %b: !weights):
    %out = tcc.matmul %a, %b : (!rows, !weights) -> !result
    tcc.yield %out : !result
  }
  return %y : !result
}

// CHECK-LABEL: @winograd_on_a_large_map
// CHECK: winograd = #tcc.winograd<size = 4,
func.func @winograd_on_a_large_map(%x: !map) -> !map {
  %w = tcc.constant dense<0.5> : !filters
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 2, 3, 1>} : (!map, !filters) -> !map {
  ^bb0(%a: !map, %b: !filters):
    %out = tcc.conv2d %a, %b stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1
        : (!map, !filters) -> !map
    tcc.yield %out : !map
  }
  return %y : !map
}

// CHECK-LABEL: @winograd_for_the_gradient_of_weights
// CHECK: winograd = #tcc.winograd<size = 4,
func.func @winograd_for_the_gradient_of_weights(%x: !map, %g: !map) -> !sums {
  %y = tcc.fused %x, %g attributes {order = array<i64: 0, 2, 3, 4, 1>} : (!map, !map) -> !sums {
  ^bb0(%a: !map, %b: !map):
    %out = tcc.correlate %a, %b kernel [3, 3] stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1]
        groups 1 parts 2 : (!map, !map) -> !sums
    tcc.yield %out : !sums
  }
  return %y : !sums
}

// CHECK-LABEL: @not_if_exact
// CHECK-NOT: tcc.winograd
func.func @not_if_exact(%x: !map) -> !map {
  %w = tcc.constant dense<0.5> : !filters
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 2, 3, 1>} : (!map, !filters) -> !map {
  ^bb0(%a: !map, %b: !filters):
    %out = tcc.conv2d %a, %b stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1 {tcc.exact}
        : (!map, !filters) -> !map
    tcc.yield %out : !map
  }
  return %y : !map
}

// CHECK-LABEL: @nor_with_huge_weights
// CHECK-NOT: tcc.winograd
func.func @nor_with_huge_weights(%x: !map) -> !map {
  %w = tcc.constant dense<1.0e37> : !filters
  %y = tcc.fused %x, %w attributes {order = array<i64: 0, 2, 3, 1>} : (!map, !filters) -> !map {
  ^bb0(%a: !map, %b: !filters):
    %out = tcc.conv2d %a, %b stride [1, 1] padding [1, 1, 1, 1] dilation [1, 1] groups 1
        : (!map, !filters) -> !map
    tcc.yield %out : !map
  }
  return %y : !map
}

// CHECK-LABEL: @elementwise_ops_need_no_schedule
// CHECK-NOT: tcc.tile
func.func @elementwise_ops_need_no_schedule(%x: !rows) -> !rows {
  %y = tcc.fused %x attributes {order = array<i64: 0, 1>} : (!rows) -> !rows {
  ^bb0(%a: !rows):
    %out = tcc.neg %a : (!rows) -> !rows
    tcc.yield %out : !rows
  }
  return %y : !rows
}

}
