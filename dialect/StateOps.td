include "dialect/Base.td"

// What a model keeps from call to call. Entry points that use one name share that tensor.

def Tcc_StateOp : Tcc_Op<"state", [Pure]> {
  let summary = "A kept tensor, as the call finds it";
  let description = [{
    A new instance holds `value`, or without one zeros.

    ```mlir
    %sum = tcc.state "sum" : tensor<8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$variable, OptionalAttr<ElementsAttr>:$value);
  let results = (outs Tcc_Tensor:$result);
  let assemblyFormat = "$variable attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tcc_KeepOp : Tcc_Op<"keep", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a kept tensor its value for the next call, if this one succeeds";
  let description = [{
    ```mlir
    tcc.keep "sum", %next : tensor<8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$variable, Tcc_Tensor:$input);
  let assemblyFormat = "$variable `,` $input attr-dict `:` type($input)";
  let hasVerifier = 1;
}

def Tcc_SeedOp : Tcc_Op<"seed", [Pure]> {
  let summary = "A number that follows from the instance's seed, and is another in each call";
  let description = [{
    ```mlir
    %key = tcc.seed : tensor<i64>
    ```
  }];
  let results = (outs 0DTensorOf<[I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}
