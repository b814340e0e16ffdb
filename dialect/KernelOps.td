include "dialect/Attributes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/ViewLikeInterface.td"

// What the body of a kernel holds, beside the ops of MLIR's own dialects.

def Tcc_NestOp : Tcc_Op<"nest", [NoRegionArguments, NoTerminator, RecursiveMemoryEffects,
                                 SingleBlock]> {
  let summary = "The linalg ops that become one loop nest";
  let description = [{
    A nest without a `reduction` holds one parallel `linalg.generic`. One with a `reduction`, which
    says how two partial results are joined, holds a fill and then the reduction's steps. If those
    write a `tcc.accumulator`, an epilogue follows and reads it. All other operands are views.

    `tile` is the register tile, whose vectors run along the loop `vector_loop`. With `widens`, each
    step widens a term and adds it, and a few terms may be added before they are widened.
  }];
  let arguments = (ins OptionalAttr<Tcc_Reduction>:$reduction,
                       OptionalAttr<Tcc_RegisterTileAttr>:$tile,
                       OptionalAttr<Tcc_IntAttr>:$vector_loop, UnitAttr:$widens);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "($reduction^)? attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Tcc_AccumulatorOp : Tcc_Op<"accumulator", [HasParent<"NestOp">]> {
  let summary = "The results of a reduction on their way to its epilogue, to be kept in registers";
  let results = (outs Res<AnyStaticShapeMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

class Tcc_MemoryViewOp<string mnemonic> : Tcc_Op<mnemonic, [Pure, ViewLikeOpInterface]> {
  let results = (outs AnyStaticShapeMemRef:$result);
  let extraClassDeclaration = "::mlir::Value getViewSource() { return getSource(); }";
  let hasVerifier = 1;
  string types = " attr-dict `:` type($source) `to` type($result)";
}

def Tcc_ViewOp : Tcc_MemoryViewOp<"view"> {
  let summary = "Elements of a flat buffer, `strides` apart, from `start` plus any `offset`";
  let description = "It has `open` sizes if they depend on run-time extents.";
  let arguments = (ins MemRefRankOf<[AnyType], [1]>:$source, Optional<Index>:$offset,
                       Tcc_ExtentAttr:$start, Tcc_ExtentsAttr:$strides,
                       OptionalAttr<Tcc_ExtentsAttr>:$open);
  let assemblyFormat = [{
    $source (`[` $offset^ `]`)? `start` custom<OneExtent>($start) `strides` custom<Sizes>($strides)
  }] # types;
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
    Sizes getSizes() { return getOpen().value_or(getType().getShape()); }
  }];
}

def Tcc_PanelsOp : Tcc_MemoryViewOp<"panels"> {
  let summary = "A view whose last dimension is joined to `dim`, as the columns of its panels";
  let description = [{
    Element i along `dim` is column i % width of panel i / width, where width is the source's last
    extent. That is how packed weights lie. If the last stride is zero, all the columns of a panel
    are one element, as when the filters of a group read the same channel.
  }];
  let arguments = (ins AnyStaticShapeMemRef:$source, Tcc_IntAttr:$dim);
  let assemblyFormat = "$source `dim` $dim" # types;
}

def Tcc_PaddedOp : Tcc_MemoryViewOp<"padded"> {
  let summary = "A view seen with a border that is not stored";
  let description = [{
    Element i of the result is element i - `low` of the source. A reduction skips its steps that
    would read outside the source. They never read outside the result, whose borders are as wide
    for any run-time extents as they are in its type.
  }];
  let arguments = (ins AnyStaticShapeMemRef:$source, Tcc_ExtentsAttr:$low);
  let assemblyFormat = "$source `low` custom<Sizes>($low)" # types;
}

def Tcc_TaskOp : Tcc_Op<"task", [Pure]> {
  let summary = "The number of the running task";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tcc_ScratchOp : Tcc_Op<"scratch"> {
  let summary = "Memory of the running task, until the end of the enclosing block";
  let description = [{
    `count` is its true length, if that depends on run-time extents. Once the kernel has tasks, the
    buffer lies `offset` bytes into their scratch memory.
  }];
  let arguments = (ins OptionalAttr<Tcc_ExtentAttr>:$offset, OptionalAttr<Tcc_ExtentAttr>:$count);
  let results = (outs Res<AnyStaticShapeMemRef, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`at` custom<OneExtent>($offset)^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tcc_IndexOp : Tcc_Op<"index", [Pure]> {
  let summary = "The value of a formula of run-time extents";
  let arguments = (ins Tcc_ExtentAttr:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "custom<OneExtent>($value) attr-dict";
}

def Tcc_BindOp : Tcc_Op<"bind", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a symbol a value, for the rest of the enclosing block";
  let description = "That lets the size of a view depend on where in its loops a task is.";
  let arguments = (ins Index:$value, Tcc_ExtentAttr:$symbol);
  let assemblyFormat = "custom<OneExtent>($symbol) `=` $value attr-dict";
  let hasVerifier = 1;
}

// What a kernel multiplies narrow elements with. A word is 32 bits: four bytes, or two bf16 values.

def Tcc_WordsOp : Tcc_MemoryViewOp<"words"> {
  let summary = "A buffer of narrow elements, read a word at a time";
  let description = "Element i of the result is the word that starts at element i of the source.";
  let arguments = (ins MemRefRankOf<[I8, I16], [1]>:$source);
  let results = (outs MemRefRankOf<[I32], [1]>:$result);
  let assemblyFormat = "$source" # types;
  let hasVerifier = 0;
}

def Tcc_DotOp : Tcc_Op<"dot", [Pure, AllTypesMatch<["lhs", "rhs"]>, AllTypesMatch<["sum", "result"]>]> {
  let summary = "Adds the products of two words' elements to a sum";
  let description = [{
    An i32 sum takes unsigned bytes times signed ones, exactly, and an f32 sum takes bf16 values.
    On vectors, each lane has its own words and sum. With `small_pairs`, the two products of bytes in
    each half of a word add up to a number that fits in 16 bits.
  }];
  let arguments = (ins AnyType:$lhs, AnyType:$rhs, AnyType:$sum, UnitAttr:$small_pairs);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $sum attr-dict `:` type($lhs) `,` type($sum)";
  let hasVerifier = 1;
}

def Tcc_ShortDotsOp : Tcc_Op<"short_dots", [Pure, SameOperandsAndResultType, SameVariadicOperandSize]> {
  let summary = "Several `tcc.dot` of bytes, whose products can be added in 16 bits at first";
  let description = [{
    In each half of a word, the products of any `run` of the pairs of words must add up to a number
    that fits in 16 bits. Processors without a dot instruction then need fewer steps.
  }];
  let arguments = (ins Variadic<AnyType>:$lhs, Variadic<AnyType>:$rhs, AnyType:$sum, Tcc_IntAttr:$run);
  let results = (outs AnyType:$result);
  let assemblyFormat = "`[` $lhs `]` `,` `[` $rhs `]` `,` $sum `run` $run attr-dict `:` type($sum)";
  let hasVerifier = 1;
}
