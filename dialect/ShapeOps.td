include "dialect/Base.td"

def Tcc_ConstantOp : Tcc_Op<"constant", [ConstantLike, Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A weight or a literal";
  let description = [{
    Large values are resources. `name` is the tensor's name in the model's checkpoint.

    ```mlir
    %w = tcc.constant "fc.weight" dense_resource<blob> : tensor<10x64xf32>
    ```
  }];
  let arguments = (ins ElementsAttr:$value, OptionalAttr<StrAttr>:$name);
  let results = (outs Tcc_Tensor:$result);
  let assemblyFormat = "custom<OptionalName>($name) attr-dict $value";
  let hasFolder = 1;
  let hasVerifier = 1;
}

class Tcc_TensorViewOp<string mnemonic, list<Trait> traits = []>
    : Tcc_TensorOp<mnemonic, traits # [Tcc_Gradient]> {
  let hasFolder = 1;
}

def Tcc_ReshapeOp : Tcc_TensorViewOp<"reshape"> {
  let summary = "The same elements, in row-major order, under another shape";
  let description = [{
    ```mlir
    %y = tcc.reshape %x : (tensor<1x8x2x2xf32>) -> tensor<1x32xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input);
  let assemblyFormat = "$input" # types;
}

def Tcc_TransposeOp : Tcc_TensorViewOp<"transpose", [Tcc_ParallelUnaligned]> {
  let summary = "Result dimension i is input dimension `permutation[i]`";
  let description = [{
    ```mlir
    %y = tcc.transpose %x [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input $permutation" # types;
}

def Tcc_SliceOp : Tcc_TensorViewOp<"slice", [Tcc_Parallel]> {
  let summary = "`size` positions of one dimension, `step` apart";
  let description = [{
    ```mlir
    %y = tcc.slice %x dim 0 start 1 size 2 step 3 : (tensor<5xf32>) -> tensor<2xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input, Tcc_IntAttr:$dim, Tcc_ExtentAttr:$start,
                       Tcc_ExtentAttr:$size, Tcc_IntAttr:$step);
  let assemblyFormat = [{
    $input `dim` $dim `start` custom<OneExtent>($start) `size` custom<OneExtent>($size) `step` $step
  }] # types;
}

def Tcc_BroadcastOp : Tcc_TensorViewOp<"broadcast", [Tcc_Parallel]> {
  let summary = "Repeats the input by NumPy's rule";
  let description = [{
    ```mlir
    %y = tcc.broadcast %x : (tensor<3x1xf32>) -> tensor<2x3x4xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input);
  let assemblyFormat = "$input" # types;
}

def Tcc_ConcatOp : Tcc_TensorOp<"concat", [Tcc_Gradient, Tcc_Parallel]> {
  let summary = "Joins tensors along one dimension";
  let description = [{
    ```mlir
    %y = tcc.concat %a, %b dim 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
    ```
  }];
  let arguments = (ins Variadic<Tcc_Tensor>:$inputs, Tcc_IntAttr:$dim);
  let assemblyFormat = "$inputs `dim` $dim" # types;
  let hasFolder = 1;
}

def Tcc_PadOp : Tcc_TensorOp<"pad", [Tcc_Composite, Tcc_Gradient, Tcc_Parallel]> {
  let summary = "Surrounds the input with a scalar; a negative amount crops";
  let description = [{
    ```mlir
    %y = tcc.pad %x, %zero low [1] high [2] : (tensor<4xf32>, tensor<f32>) -> tensor<7xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input, Tcc_Tensor:$value, Tcc_ExtentsAttr:$low,
                       Tcc_ExtentsAttr:$high);
  let assemblyFormat = "$input `,` $value `low` custom<Sizes>($low) `high` custom<Sizes>($high)" # types;
  let hasFolder = 1;
}

def Tcc_InsertSliceOp : Tcc_TensorOp<"insert_slice", [Tcc_Composite, Tcc_Parallel]> {
  let summary = "The input, with one of its slices replaced";
  let description = [{
    ```mlir
    %y = tcc.insert_slice %x, %new dim 0 start 1 step 2
        : (tensor<5xf32>, tensor<2xf32>) -> tensor<5xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input, Tcc_Tensor:$update, Tcc_IntAttr:$dim,
                       Tcc_ExtentAttr:$start, Tcc_IntAttr:$step);
  let assemblyFormat = [{
    $input `,` $update `dim` $dim `start` custom<OneExtent>($start) `step` $step
  }] # types;
}

def Tcc_GatherOp : Tcc_TensorOp<"gather", [Tcc_Gradient, Tcc_ParallelUnaligned]> {
  let summary = "Reads the input at computed positions";
  let description = [{
    `dims` has one entry per input dimension: the result dimension that walks along it, or -1 to
    take its position from the next of `indices`. Indices broadcast to the result's shape, and are
    clamped so that no read strays; `tcc.check` reports the ones out of range. An embedding:

    ```mlir
    %y = tcc.gather %table[%ids] dims [-1, 1]
        : (tensor<100x8xf32>, tensor<5x1xi64>) -> tensor<5x8xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input, Variadic<Tcc_IndexTensor>:$indices,
                       DenseI64ArrayAttr:$dims);
  let assemblyFormat = "$input `[` $indices `]` `dims` $dims" # types;
}

def Tcc_RangeOp : Tcc_TensorOp<"range", [Tcc_AnchorWith<[]>]> {
  let summary = "`size` integers that count up from `start`, where those are run-time extents";
  let description = [{
    With a size of one, this is how an extent becomes a value.

    ```mlir
    %n = tcc.range start "n[1:8:512]" size 1 : () -> tensor<1xi64>
    ```
  }];
  let arguments = (ins Tcc_ExtentAttr:$start, Tcc_ExtentAttr:$size);
  let assemblyFormat = "`start` custom<OneExtent>($start) `size` custom<OneExtent>($size)" # types;
}

def Tcc_CheckOp : Tcc_Op<"check", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the run if any element is true";
  let description = [{
    ```mlir
    tcc.check %outOfRange, "a target is not a class" : tensor<8xi1>
    ```
  }];
  let arguments = (ins Tcc_BoolTensor:$failed, StrAttr:$message);
  let assemblyFormat = "$failed `,` $message attr-dict `:` type($failed)";
}
