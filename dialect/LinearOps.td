include "dialect/Base.td"

def Tcc_MatmulOp : Tcc_TensorOp<"matmul", [
    Tcc_Gradient, Tcc_ParallelUnaligned,
    Tcc_AnchorWith<["countSteps", "takesEpilogue", "getNeededBox", "getProductShape", "arrange"]>,
    DeclareOpInterfaceMethods<Tcc_Product, ["sharesWeights"]>]> {
  let summary = "Matrix product over the last two dimensions; the others broadcast";
  let description = [{
    ```mlir
    %y = tcc.matmul %a, %b : (tensor<4x2x3xf32>, tensor<3x5xf32>) -> tensor<4x2x5xf32>
    ```
  }];
  let arguments = (ins Tcc_NumberOrNarrowTensor:$lhs, Tcc_NumberOrNarrowTensor:$rhs);
  let assemblyFormat = "$lhs `,` $rhs" # types;
}

def Tcc_LinearOp : Tcc_TensorOp<"linear", [Tcc_Composite, Tcc_Gradient, Tcc_ParallelUnaligned]> {
  let summary = "A fully connected layer, with a weight of [out, in]";
  let description = [{
    ```mlir
    %y = tcc.linear %x, %w, %bias
        : (tensor<1x64xf32>, tensor<10x64xf32>, tensor<10xf32>) -> tensor<1x10xf32>
    ```
  }];
  let arguments = (ins Tcc_NumberTensor:$input, Tcc_NumberTensor:$weight,
                       Optional<Tcc_NumberTensor>:$bias);
  let assemblyFormat = "$input `,` $weight (`,` $bias^)?" # types;
}

def Tcc_AttentionOp : Tcc_TensorOp<"attention", [Tcc_Composite, Tcc_Gradient, Tcc_ParallelUnaligned]> {
  let summary = "softmax(scale * query * transpose(key) + mask) * value";
  let description = [{
    A bool mask is true where a query may attend. A query that may attend nowhere gives zeros.
    A key that is masked, by false or by minus infinity, has no effect whatever it holds. Nor has
    the value of a key that no query may attend to.

    ```mlir
    %y = tcc.attention %q, %k, %v scale 0.25
        : (tensor<2x5x16xf32>, tensor<2x7x16xf32>, tensor<2x7x8xf32>) -> tensor<2x5x8xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$query, Tcc_FloatTensor:$key, Tcc_FloatTensor:$value,
                       Optional<Tcc_ComputeTensor>:$mask, Tcc_RealAttr:$scale);
  let assemblyFormat = "$query `,` $key `,` $value (`,` $mask^)? `scale` $scale" # types;
}

def Tcc_CausalAttentionOp : Tcc_TensorOp<"causal_attention",
    [Tcc_Composite, Tcc_Gradient, Tcc_ParallelUnaligned]> {
  let summary = "Attention in which query i attends to the keys up to i";
  let description = [{
    ```mlir
    %y = tcc.causal_attention %q, %k, %v scale 0.25
        : (tensor<2x5x16xf32>, tensor<2x5x16xf32>, tensor<2x5x8xf32>) -> tensor<2x5x8xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$query, Tcc_FloatTensor:$key, Tcc_FloatTensor:$value,
                       Tcc_RealAttr:$scale);
  let assemblyFormat = "$query `,` $key `,` $value `scale` $scale" # types;
}

def Tcc_StreamedAttentionOp : Tcc_TensorOp<"streamed_attention",
    [AttrSizedOperandSegments, Tcc_AnchorWith<["countSteps", "getProductShape", "arrange"]>]> {
  let summary = "Either kind of attention as one kernel, which never stores all the scores";
  let description = [{
    `tcc-decompose` makes it of attention over many keys, or over a cache. For each query, `bounds`
    holds the first key that it may see and the end of those, and a task reads no key that is outside
    the bounds of all its queries. Any other masked key's value must be finite. The keys and values
    of f32 queries may be 16-bit floats.

    ```mlir
    %y = tcc.streamed_attention %q, %k, %v within %bounds scale 0.25
        : (tensor<9x16xf32>, tensor<900x16xf16>, tensor<900x8xf16>, tensor<9x2xi64>)
        -> tensor<9x8xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$query, Tcc_TensorOf<[F16, BF16, F32, F64]>:$key,
                       Tcc_TensorOf<[F16, BF16, F32, F64]>:$value,
                       Optional<Tcc_ComputeTensor>:$mask, Optional<Tcc_IndexTensor>:$bounds,
                       Tcc_RealAttr:$scale);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`,` $mask^)? (`within` $bounds^)? `scale` $scale
  }] # types;
  let extraClassDeclaration = [{
    /// A task takes about this many queries, and meets this many keys at a time. Their scores
    /// stay in the first-level cache.
    static constexpr int64_t queryBlock = 64, keyBlock = 96;
    /// With too few queries to fill the vectors, each has a task of its own.
    static constexpr int64_t fewestQueries = 8;
    bool hasFewQueries() { return sizesOf(getQuery()).takeBack(2).front().most() < fewestQueries; }
  }];
}

def Tcc_AttentionGradientsOp : Tcc_Op<"attention_gradients", [
    Pure, DeclareOpInterfaceMethods<Tcc_ShapeRule, ["inferFurtherTypes"]>,
    Tcc_AnchorWith<["countSteps", "getProductShape", "arrange"]>]> {
  let summary = "The gradients of either kind of attention, from scores that it computes again";
  let description = [{
    `gradient` is that of the result. It, the queries, the keys and the values all have the same leading
    extents. A task takes one head, and holds the scores of a few queries at a time.

    ```mlir
    %dq, %dk, %dv = tcc.attention_gradients %q, %k, %v, %g scale 0.25 causal
        : (tensor<9x16xf32>, tensor<9x16xf32>, tensor<9x8xf32>, tensor<9x8xf32>)
        -> (tensor<9x16xf32>, tensor<9x16xf32>, tensor<9x8xf32>)
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$query, Tcc_FloatTensor:$key, Tcc_FloatTensor:$value,
                       Tcc_FloatTensor:$gradient, Optional<Tcc_ComputeTensor>:$mask,
                       Tcc_RealAttr:$scale, UnitAttr:$causal);
  let results = (outs Tcc_Tensor:$of_query, Tcc_Tensor:$of_key, Tcc_Tensor:$of_value);
  let assemblyFormat = [{
    operands `scale` $scale (`causal` $causal^)? attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = "static constexpr int64_t queryBlock = 48;";
}
