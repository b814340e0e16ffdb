include "dialect/Base.td"

// `padding` is top, left, bottom, right. With `ceil_mode` a last, partial window counts, provided
// that it starts inside the input or its leading padding.
class Tcc_PoolOp<string mnemonic, list<Trait> traits = [], Type type = Tcc_NumberTensor>
    : Tcc_TensorOp<mnemonic, traits> {
  dag window = (ins type:$input, Tcc_Ints<2>:$kernel, Tcc_Ints<2>:$stride,
                    Tcc_Ints<4>:$padding, Tcc_Ints<2>:$dilation, UnitAttr:$ceil_mode);
  let arguments = window;
  let assemblyFormat = [{
    $input `kernel` $kernel `stride` $stride `padding` $padding `dilation` $dilation
    (`ceil_mode` $ceil_mode^)?
  }] # types;
  let extraClassDeclaration = "Window getWindow(int axis) { return getPoolWindow(*this, axis); }";
}

def Tcc_MaxPool2dOp : Tcc_PoolOp<"max_pool2d", [Tcc_Gradient], Tcc_NumberOrNarrowTensor> {
  let summary = "The largest value of each window, or NaN if it holds one";
  let description = [{
    ```mlir
    %y = tcc.max_pool2d %x kernel [2, 2] stride [2, 2] padding [0, 0, 0, 0] dilation [1, 1]
        ceil_mode : (tensor<1x8x5x5xf32>) -> tensor<1x8x3x3xf32>
    ```
  }];
}

def Tcc_MaxPool2dIndicesOp : Tcc_PoolOp<"max_pool2d_indices", [Tcc_Composite]> {
  let summary = "Where `max_pool2d` finds its values, as row * width + column";
  let description = "Of equal values the first wins, and of several NaNs the last, as in PyTorch.";
}

def Tcc_SumPool2dOp : Tcc_PoolOp<"sum_pool2d", [Tcc_Gradient]> {
  let summary = "The sum of each window";
}

def Tcc_AvgPool2dOp : Tcc_PoolOp<"avg_pool2d", [Tcc_Composite]> {
  let summary = "The mean of each window";
  let description = "Padding counts as zeros with `count_include_pad`, and otherwise not at all.";
  let arguments = !con(window, (ins UnitAttr:$count_include_pad));
}

class Tcc_AdaptivePoolOp<string mnemonic> : Tcc_TensorOp<mnemonic, [Tcc_Composite]> {
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_Ints<2>:$size);
  let assemblyFormat = "$input `size` $size" # types;
}

def Tcc_AdaptiveAvgPool2dOp : Tcc_AdaptivePoolOp<"adaptive_avg_pool2d"> {
  let summary = "Means over as many windows as are asked for";
  let description = [{
    Window i of n covers floor(i * extent / n) up to ceil((i + 1) * extent / n).

    ```mlir
    %y = tcc.adaptive_avg_pool2d %x size [1, 1] : (tensor<1x8x7x7xf32>) -> tensor<1x8x1x1xf32>
    ```
  }];
}

def Tcc_AdaptiveMaxPool2dOp : Tcc_AdaptivePoolOp<"adaptive_max_pool2d"> {
  let summary = "Maxima over the windows of `adaptive_avg_pool2d`";
}

def Tcc_AdaptiveMaxPool2dIndicesOp : Tcc_AdaptivePoolOp<"adaptive_max_pool2d_indices"> {
  let summary = "Where `adaptive_max_pool2d` finds its values";
}
