include "dialect/Attributes.td"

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

def Tcc_LoopOp : Tcc_Op<"loop", [IsolatedFromAbove, RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Runs a graph again and again, for as long as the first of its results is true";
  let description = [{
    The first inputs, one for each result, are carried from one round to the next, and the others stay
    as they are. An instance may limit the rounds of a loop that is not `counted`.

    ```mlir
    %done, %y = tcc.loop(%go, %x) : (tensor<i1>, tensor<f32>) -> (tensor<i1>, tensor<f32>) {
    ^bb0(%flag: tensor<i1>, %a: tensor<f32>):
      %root = tcc.sqrt %a : (tensor<f32>) -> tensor<f32>
      %again = tcc.compare lt %root, %a : (tensor<f32>, tensor<f32>) -> tensor<i1>
      tcc.yield %again, %root : tensor<i1>, tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Tcc_Tensor>:$inputs, UnitAttr:$counted);
  let results = (outs Variadic<Tcc_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `(` $inputs `)` (`counted` $counted^)? attr-dict `:` functional-type(operands, results) $region
  }];
  let hasRegionVerifier = 1;
}

def Tcc_MeasureOp : Tcc_Op<"measure", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a symbol a value from the data, so that the ops after it can use that as an extent";
  let description = [{
    The symbol holds until the end of the graph. A value outside its range fails the run.

    ```mlir
    tcc.measure %total as "count0[0:25:100]" : tensor<i64>
    ```
  }];
  let arguments = (ins 0DTensorOf<[I64]>:$value, Tcc_ExtentAttr:$symbol);
  let assemblyFormat = "$value `as` custom<OneExtent>($symbol) attr-dict `:` type($value)";
  let hasVerifier = 1;
}
