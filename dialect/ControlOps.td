include "dialect/Base.td"

def Tcc_YieldOp : Tcc_Op<"yield", [Pure, Terminator]> {
  let summary = "The results of a region";
  let arguments = (ins Variadic<Tcc_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Tcc_IfOp : Tcc_Op<"if", [IsolatedFromAbove, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs one of two graphs on the same inputs";
  let description = [{
    ```mlir
    %y = tcc.if %flag(%x) : (tensor<i1>, tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%a: tensor<4xf32>):
      %negated = tcc.neg %a : (tensor<4xf32>) -> tensor<4xf32>
      tcc.yield %negated : tensor<4xf32>
    } else {
    ^bb0(%a: tensor<4xf32>):
      tcc.yield %a : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins Tcc_BoolTensor:$condition, Variadic<Tcc_Tensor>:$inputs);
  let results = (outs Variadic<Tcc_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$if_true, SizedRegion<1>:$if_false);
  let assemblyFormat = [{
    $condition `(` $inputs `)` attr-dict `:` functional-type(operands, results) $if_true `else`
    $if_false
  }];
  let hasRegionVerifier = 1;
}
