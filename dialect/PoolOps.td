include "dialect/Base.td"

// `padding` is top, left, bottom, right. With `ceil_mode` a last, partial window counts, provided
// that it starts inside the input or its leading padding.
class Tcc_PoolOp<string mnemonic, list<Trait> traits = [], Type type = Tcc_NumberTensor>
    : Tcc_TensorOp<mnemonic, traits # [Tcc_Separable]> {
  dag window = (ins type:$input, Tcc_Ints<2>:$kernel, Tcc_Ints<2>:$stride,
                    Tcc_Ints<4>:$padding, Tcc_Ints<2>:$dilation, UnitAttr:$ceil_mode);
  let arguments = window;
  let assemblyFormat = [{
    $input `kernel` $kernel `stride` $stride `padding` $padding `dilation` $dilation
    (`ceil_mode` $ceil_mode^)?
  }] # types;
  string methods = [{
    Window getWindow(int axis) { return getPoolWindow(*this, axis); }
    static bool isParallel(int64_t dim) { return dim < 2; }
  }];
  let extraClassDeclaration = methods;
}

defvar Tcc_PoolAnchor = [Tcc_Gradient, Tcc_Windowed,
                         Tcc_AnchorWith<["countSteps", "takesEpilogue", "getNeededBox", "arrange"]>];
defvar Tcc_PoolAnswers = [{
  int64_t $cppClass::countSteps() { return product(getKernel()); }
  bool $cppClass::takesEpilogue() { return true; }
  std::optional<Box> $cppClass::getNeededBox(unsigned, const Box &box) {
    return windowsInput(*this, box);
  }
  Shape $cppClass::arrange(Arrangement &operands) { return arrangeWindows(*this, operands); }
}];

def Tcc_MaxPool2dOp : Tcc_PoolOp<"max_pool2d", Tcc_PoolAnchor, Tcc_NumberOrNarrowTensor> {
  let summary = "The largest value of each window, or NaN if it holds one";
  let description = [{
    ```mlir
    %y = tcc.max_pool2d %x kernel [2, 2] stride [2, 2] padding [0, 0, 0, 0] dilation [1, 1]
        ceil_mode : (tensor<1x8x5x5xf32>) -> tensor<1x8x3x3xf32>
    ```
  }];
  let extraClassDeclaration = methods # "static double getPaddingValue() { return -INFINITY; }";
  let extraClassDefinition = Tcc_PoolAnswers;
}

def Tcc_MaxPool2dIndicesOp : Tcc_PoolOp<"max_pool2d_indices", [Tcc_Composite]> {
  let summary = "Where `max_pool2d` finds its values, as row * width + column";
  let description = "Of equal values the first wins, and of several NaNs the last, as in PyTorch.";
}

def Tcc_SumPool2dOp : Tcc_PoolOp<"sum_pool2d", Tcc_PoolAnchor> {
  let summary = "The sum of each window";
  let extraClassDefinition = Tcc_PoolAnswers;
}

def Tcc_AvgPool2dOp : Tcc_PoolOp<"avg_pool2d", [Tcc_Composite]> {
  let summary = "The mean of each window";
  let description = "Padding counts as zeros with `count_include_pad`, and otherwise not at all.";
  let arguments = !con(window, (ins UnitAttr:$count_include_pad));
}

class Tcc_AdaptivePoolOp<string mnemonic> : Tcc_TensorOp<mnemonic, [Tcc_Composite, Tcc_Separable]> {
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_ExtentsAttr:$size);
  let assemblyFormat = "$input `size` custom<Sizes>($size)" # types;
  let extraClassDeclaration = "static bool isParallel(int64_t dim) { return dim < 2; }";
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
