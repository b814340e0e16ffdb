include "dialect/Base.td"

def Tcc_Conv2dOp : Tcc_TensorOp<"conv2d"> {
  let summary = "Two-dimensional convolution";
  let description = [{
    The weight is [out, in / groups, height, width]; `padding` is top, left, bottom, right.

    ```mlir
    %y = tcc.conv2d %x, %w, %bias stride [2, 2] padding [1, 1, 1, 1] dilation [1, 1] groups 1
        : (tensor<1x3x8x8xf32>, tensor<4x3x3x3xf32>, tensor<4xf32>) -> tensor<1x4x4x4xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_FloatTensor:$weight,
                       Optional<Tcc_FloatTensor>:$bias, Tcc_Ints<2>:$stride, Tcc_Ints<4>:$padding,
                       Tcc_Ints<2>:$dilation, Tcc_IntAttr:$groups);
  let assemblyFormat = [{
    $input `,` $weight (`,` $bias^)? `stride` $stride `padding` $padding `dilation` $dilation
    `groups` $groups
  }] # types;
  let extraClassDeclaration = "Window getWindow(int axis);";
}

def Tcc_ConvTranspose2dOp : Tcc_TensorOp<"conv_transpose2d", [Tcc_Composite]> {
  let summary = "Transposed two-dimensional convolution";
  let description = [{
    The weight is [in, out / groups, height, width]. `padding` (top, left, bottom, right) is cut
    from the full result; a negative amount extends it, which is how output padding is written.

    ```mlir
    %y = tcc.conv_transpose2d %x, %w stride [2, 2] padding [1, 1, 0, 0] dilation [1, 1] groups 1
        : (tensor<1x4x2x2xf32>, tensor<4x3x3x3xf32>) -> tensor<1x3x4x4xf32>
    ```
  }];
  let arguments = Tcc_Conv2dOp.arguments;
  let assemblyFormat = Tcc_Conv2dOp.assemblyFormat;
}
