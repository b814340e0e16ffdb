include "dialect/Base.td"

defvar Tcc_ConvAttributes = (ins Tcc_Ints<2>:$stride, Tcc_Ints<4>:$padding, Tcc_Ints<2>:$dilation,
                                 Tcc_IntAttr:$groups);

def Tcc_Conv2dOp : Tcc_TensorOp<"conv2d", [
    Tcc_Gradient, Tcc_ParallelUnaligned,
    Tcc_AnchorWith<["countSteps", "takesEpilogue", "getNeededBox", "getProductShape", "arrange"]>,
    DeclareOpInterfaceMethods<Tcc_Windowed, ["isChannelwise"]>,
    DeclareOpInterfaceMethods<Tcc_Product, ["countGroups"]>]> {
  let summary = "Two-dimensional convolution";
  let description = [{
    The weight is [out, in / groups, height, width]; `padding` is top, left, bottom, right. With
    `mirrored`, its rows and columns are read in reverse.

    ```mlir
    %y = tcc.conv2d %x, %w, %bias stride [2, 2] padding [1, 1, 1, 1] dilation [1, 1] groups 1
        : (tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>) -> tensor<1x4x4x4xf32>
    ```
  }];
  dag common = !con((ins Tcc_FloatOrNarrowTensor:$input, Tcc_FloatOrNarrowTensor:$weight,
                         Optional<Tcc_FloatTensor>:$bias), Tcc_ConvAttributes);
  let arguments = !con(common, (ins UnitAttr:$mirrored));
  let assemblyFormat = [{
    $input `,` $weight (`,` $bias^)? `stride` $stride `padding` $padding `dilation` $dilation
    `groups` $groups
  }] # types;
}

def Tcc_ConvTranspose2dOp : Tcc_TensorOp<"conv_transpose2d", [
    Tcc_Composite, Tcc_Gradient, Tcc_ParallelUnaligned]> {
  let summary = "Transposed two-dimensional convolution";
  let description = [{
    The weight is [in, out / groups, height, width]. `padding` (top, left, bottom, right) is cut
    from the full result; a negative amount extends it, which is how output padding is written.

    ```mlir
    %y = tcc.conv_transpose2d %x, %w stride [2, 2] padding [1, 1, 0, 0] dilation [1, 1] groups 1
        : (tensor<1x4x2x2xf32>, tensor<4x3x3x3xf32>) -> tensor<1x3x4x4xf32>
    ```
  }];
  let arguments = Tcc_Conv2dOp.common;
  let assemblyFormat = Tcc_Conv2dOp.assemblyFormat;
}

def Tcc_CorrelateOp : Tcc_TensorOp<"correlate", [
    Tcc_AnchorWith<["countSteps", "takesEpilogue", "getProductShape", "arrange"]>,
    DeclareOpInterfaceMethods<Tcc_Windowed, ["isChannelwise", "givesMaps"]>]> {
  let summary = "The gradient of `conv2d`'s weight, for each of `parts` equal runs of the images";
  let description = [{
    With more parts than images, each image's gradient is cut into equal bands of rows.

    ```mlir
    %w = tcc.correlate %x, %g kernel [3, 3] stride [1, 1] padding [0, 0, 0, 0] dilation [1, 1]
        groups 1 parts 2 : (tensor<8x3x8x8xf32>, tensor<8x4x6x6xf32>) -> tensor<2x4x3x3x3xf32>
    ```
  }];
  let arguments = !con((ins Tcc_FloatTensor:$input, Tcc_FloatTensor:$gradient, Tcc_Ints<2>:$kernel),
                       Tcc_ConvAttributes, (ins Tcc_IntAttr:$parts));
  let assemblyFormat = [{
    $input `,` $gradient `kernel` $kernel `stride` $stride `padding` $padding `dilation` $dilation
    `groups` $groups `parts` $parts
  }] # types;
  let extraClassDeclaration = [{
    /// The parts of one image.
    int64_t getBands();
  }];
}
