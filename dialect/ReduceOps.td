include "dialect/Base.td"
include "dialect/Enums.td"

def Tcc_ReduceOp : Tcc_TensorOp<"reduce", [
    Tcc_Gradient, Tcc_Parallel,
    Tcc_AnchorWith<["takesPrologue", "takesEpilogue", "getNeededBox", "arrange"]>]> {
  let summary = "Combines the values along `dims`, which stay with an extent of one";
  let description = [{
    `max` and `min` keep NaN, and on bools mean any and all. A sum of f32 values may have a result
    of f64. It then adds only a few values at a time in f32, in pairs, so that its error does not
    grow with its length, and equal values have an exact sum.

    ```mlir
    %y = tcc.reduce sum %x dims [1] : (tensor<4x8xf32>) -> tensor<4x1xf32>
    ```
  }];
  let arguments = (ins Tcc_ComputeTensor:$input, Tcc_Reduction:$kind, DenseI64ArrayAttr:$dims);
  let assemblyFormat = "$kind $input `dims` $dims" # types;
}

def Tcc_ArgReduceOp : Tcc_TensorOp<"arg_reduce", [Tcc_Composite, Tcc_Parallel]> {
  let summary = "The first position of the `max` or `min` along `dim`";
  let description = [{
    ```mlir
    %y = tcc.arg_reduce max %x dim 1 : (tensor<4x8xf32>) -> tensor<4x1xi64>
    ```
  }];
  let arguments = (ins Tcc_ComputeTensor:$input, Tcc_Reduction:$kind, Tcc_IntAttr:$dim);
  let assemblyFormat = "$kind $input `dim` $dim" # types;
}

def Tcc_ScanOp : Tcc_TensorOp<"scan", [
    Tcc_Gradient, Tcc_Parallel, Tcc_AnchorWith<["takesEpilogue", "arrange"]>]> {
  let summary = "Running sums, products, maxima or minima along `dim`";
  let description = [{
    The values are taken in order. As in PyTorch, the running total of f32 values is kept in f64.

    ```mlir
    %y = tcc.scan sum %x dim 1 : (tensor<4x8xi64>) -> tensor<4x8xi64>
    ```
  }];
  let arguments = Tcc_ArgReduceOp.arguments;
  let assemblyFormat = Tcc_ArgReduceOp.assemblyFormat;
}
