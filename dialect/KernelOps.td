include "dialect/Attributes.td"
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
  let arguments = (ins MemRefRankOf<[AnyType], [1]>:$source, Optional<Index>:$offset,
                       Tcc_IntAttr:$start, DenseI64ArrayAttr:$strides);
  let assemblyFormat = "$source (`[` $offset^ `]`)? `start` $start `strides` $strides" # types;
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
    would read outside the source.
  }];
  let arguments = (ins AnyStaticShapeMemRef:$source, DenseI64ArrayAttr:$low);
  let assemblyFormat = "$source `low` $low" # types;
}

def Tcc_TaskOp : Tcc_Op<"task", [Pure]> {
  let summary = "The number of the running task";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tcc_ScratchOp : Tcc_Op<"scratch", [Pure]> {
  let summary = "A buffer in the running task's scratch memory, from `offset` bytes on";
  let arguments = (ins Tcc_IntAttr:$offset);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = "`at` $offset attr-dict `:` type($result)";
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
    On vectors, each lane has its own words and sum.
  }];
  let arguments = (ins AnyType:$lhs, AnyType:$rhs, AnyType:$sum);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $sum attr-dict `:` type($lhs) `,` type($sum)";
  let hasVerifier = 1;
}
