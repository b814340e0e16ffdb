include "dialect/Base.td"
include "dialect/Enums.td"

// Ops whose accesses follow their data, so that they are loops and no nests.

def Tcc_ScatterOp : Tcc_TensorOp<"scatter",
    [Tcc_Gradient, Tcc_Parallel, Tcc_AnchorWith<["countSteps", "arrange"]>]> {
  let summary = "The input, with each update put or combined at its index along `dim`";
  let description = [{
    The updates differ from the input only along `dim`. The indices have their rank, and broadcast to
    them. Updates are taken in order, so without a `kind` the last one to a place wins. An index that
    is out of range writes nothing. The input is changed in place if nothing reads it afterwards.

    ```mlir
    %y = tcc.scatter sum %x[%rows], %updates dim 0
        : (tensor<100x8xf32>, tensor<2x1xi64>, tensor<2x8xf32>) -> tensor<100x8xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input, Tcc_IndexTensor:$indices, Tcc_Tensor:$updates,
                       Tcc_IntAttr:$dim, OptionalAttr<Tcc_Reduction>:$kind);
  let assemblyFormat = "($kind^)? $input `[` $indices `]` `,` $updates `dim` $dim" # types;
}

def Tcc_SortOp : Tcc_TensorOp<"sort", [Tcc_Parallel, Tcc_AnchorWith<[]>]> {
  let summary = "The positions of the `count` smallest or largest values of each row, in order";
  let description = [{
    NaN is the largest value, and equal values keep their order.

    ```mlir
    %best = tcc.sort %scores count 5 descending : (tensor<4x1000xf32>) -> tensor<4x5xi64>
    ```
  }];
  let arguments = (ins Tcc_ComputeTensor:$input, Tcc_ExtentAttr:$count, UnitAttr:$descending);
  let assemblyFormat = "$input `count` custom<OneExtent>($count) (`descending` $descending^)?" # types;
}

def Tcc_SuppressOp : Tcc_TensorOp<"suppress", [Tcc_AnchorWith<[]>]> {
  let summary = "Which boxes of each group non-maximum suppression keeps";
  let description = [{
    `corners` is [groups, 4, boxes]: two lower coordinates, and then the two upper ones. Going through
    the `eligible` boxes in order, it keeps up to `limit` of them. It drops a box whose intersection
    with a kept one, over their union, exceeds `threshold`.

    ```mlir
    %kept = tcc.suppress %corners, %eligible, %threshold, %limit
        : (tensor<2x4x9xf32>, tensor<2x9xi1>, tensor<f32>, tensor<i64>) -> tensor<2x9xi1>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$corners, Tcc_BoolTensor:$eligible, Tcc_FloatTensor:$threshold,
                       Tcc_IndexTensor:$limit);
  let assemblyFormat = "operands" # types;
}
