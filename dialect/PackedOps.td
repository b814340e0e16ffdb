include "dialect/Base.td"
include "dialect/Enums.td"

// Weights that stay narrow in memory, and are decoded where they are used. Packing.h has their form.

def Tcc_DequantizeBlocksOp : Tcc_TensorOp<"dequantize_blocks", [Tcc_Composite]> {
  let summary = "(values - zero points) * scales, where `block` neighbours in a row share those two";
  let description = [{
    The values have `bits` bits. With `rounds_input`, a product with this matrix may quantize its
    other factor by blocks.

    ```mlir
    %w = tcc.dequantize_blocks %values, %scales, %zeros block 32 bits 4
        : (tensor<8x64xui8>, tensor<8x2xf32>, tensor<8x2xui8>) -> tensor<8x64xf32>
    ```
  }];
  let arguments = (ins Tcc_TensorOf<[UI8]>:$values, Tcc_TensorOf<[F32]>:$scales,
                       Tcc_TensorOf<[UI8]>:$zero_points, Tcc_IntAttr:$block, Tcc_IntAttr:$bits,
                       UnitAttr:$rounds_input);
  let assemblyFormat = [{
    $values `,` $scales `,` $zero_points `block` $block `bits` $bits (`rounds_input` $rounds_input^)?
  }] # types;
}

def Tcc_QuantizeBlocksOp : Tcc_TensorOp<"quantize_blocks",
    [Tcc_Parallel, Tcc_AnchorWith<["arrange"]>]> {
  let summary = "Rounds each 32 neighbours to signed bytes, with a scale of their own";
  let description = [{
    A block becomes ten words: the bytes, the bits of the f32 scale, and the bytes' sum times
    `-zero_point`. The four bytes in the same half of words w and w + 4 add up to at most 128 either
    way, so that their products with unsigned bytes fit in 16 bits.

    ```mlir
    %q = tcc.quantize_blocks %x zero_point 128 : (tensor<3x64xf32>) -> tensor<3x20xi32>
    ```
  }];
  let arguments = (ins Tcc_TensorOf<[F32]>:$input, Tcc_IntAttr:$zero_point);
  let assemblyFormat = "$input `zero_point` $zero_point" # types;
}

def Tcc_PackedMatmulOp : Tcc_TensorOp<"packed_matmul",
    [Tcc_ParallelUnaligned,
     Tcc_AnchorWith<["countSteps", "takesEpilogue", "getProductShape", "arrange"]>]> {
  let summary = "A fully connected layer, with the packed weights of `filters` outputs";
  let description = [{
    The weights are the words, and for integers the scales and any zero points. The input fills whole
    steps. It is f32, or bf16 for pairs of bf16, or the result of `tcc.quantize_blocks` for integers.

    ```mlir
    %y = tcc.packed_matmul %x, %words f16 filters 10
        : (tensor<3x64xf32>, tensor<4x608xf16>) -> tensor<3x10xf32>
    ```
  }];
  let arguments = (ins Tcc_TensorOf<[F32, BF16, I32]>:$input, Variadic<Tcc_Tensor>:$weights,
                       Tcc_Encoding:$encoding, Tcc_IntAttr:$filters);
  let assemblyFormat = "$input `,` $weights $encoding `filters` $filters" # types;
  let extraClassDeclaration = [{
    bool hasQuantizedInput() { return dtypeOf(getInput()) == DType::I32; }
  }];
}

def Tcc_PackedRowsOp : Tcc_TensorOp<"packed_rows", [Tcc_AnchorWith<["countSteps"]>]> {
  let summary = "The weights of some filters, as an embedding looks them up";
  let description = [{
    Indices are clamped, as those of a gather are. `channels` fills whole steps.

    ```mlir
    %y = tcc.packed_rows %ids, %words f16 filters 10 channels 64
        : (tensor<3xi64>, tensor<4x608xf16>) -> tensor<3x64xf32>
    ```
  }];
  let arguments = (ins Tcc_IndexTensor:$indices, Variadic<Tcc_Tensor>:$weights,
                       Tcc_Encoding:$encoding, Tcc_IntAttr:$filters, Tcc_IntAttr:$channels);
  let assemblyFormat = [{
    $indices `,` $weights $encoding `filters` $filters `channels` $channels
  }] # types;
}
