// The innermost loop of each level's kernel, as llvm-mca expects a Neoverse core to run it.
// RUN: split-file %s %t
// RUN: tcc compile %t/bytes.mlir -o %t/bytes.s --target aarch64-linux-gnu
// RUN: tcc compile %t/halves.mlir -o %t/halves.s --target aarch64-linux-gnu
// RUN: %python %S/inner_loop.py %t/bytes.s sdot neoverse-n1 1.1
// RUN: %python %S/inner_loop.py %t/bytes.s usdot neoverse-v1 2.4
// RUN: %python %S/inner_loop.py %t/halves.s bfdot neoverse-v1 2.4

//--- bytes.mlir
func.func @main(%x: tensor<96x512xui8>) -> tensor<96x192xi32> {
  %w = tcc.constant dense<3> : tensor<512x192xi8>
  %y = tcc.matmul %x, %w : (tensor<96x512xui8>, tensor<512x192xi8>) -> tensor<96x192xi32>
  return %y : tensor<96x192xi32>
}

//--- halves.mlir
func.func @main(%x: tensor<96x512xbf16>) -> tensor<96x192xf32> {
  %w = tcc.constant dense<0.5> : tensor<512x192xbf16>
  %y = tcc.matmul %x, %w : (tensor<96x512xbf16>, tensor<512x192xbf16>) -> tensor<96x192xf32>
  return %y : tensor<96x192xf32>
}
