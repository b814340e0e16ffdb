include "dialect/Attributes.td"

// The ops that group the computations of a graph into kernels. A model never holds them.

class Tcc_RegionOp<string mnemonic> : Tcc_Op<mnemonic, [Pure, IsolatedFromAbove, SingleBlock]> {
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$inputs attr-dict-with-keyword `:` functional-type(operands, results) $region";
  let hasRegionVerifier = 1;
}

def Tcc_FusedOp : Tcc_RegionOp<"fused"> {
  let summary = "Ops that are computed together, in registers";
  let description = [{
    The region holds elementwise ops, gathers from its arguments, splats, and at most one anchor.
    It has several results only if it holds just an anchor that has. With no ops it copies.

    Later passes record their choices here. `order` lists the dimensions of each result as they lie
    in memory, outermost first. `tile`, `winograd` and `spans_groups` are the anchor's schedule. The
    last says that a convolution's groups are so narrow that a vector holds several of them. With
    `narrow_panels`, each vector of the tile has a panel of weights to itself. `small_pairs` says of
    weights in bytes what it says in `tcc.dot`.
  }];
  let arguments = (ins Variadic<Tcc_Tensor>:$inputs, OptionalAttr<DenseI64ArrayAttr>:$order,
                       OptionalAttr<Tcc_RegisterTileAttr>:$tile,
                       OptionalAttr<Tcc_WinogradAttr>:$winograd, UnitAttr:$spans_groups,
                       UnitAttr:$narrow_panels, UnitAttr:$small_pairs);
  let results = (outs Variadic<Tcc_Tensor>:$outputs);
  let extraClassDeclaration = [{
    /// Null if there is none.
    Anchor getAnchor();
    /// The first result, and the value of the region that gives it.
    ::mlir::Value getValue() { return getOutputs().front(); }
    ::mlir::Value getYielded() { return getBody()->getTerminator()->getOperand(0); }
    /// The operand that a value of the region stands for, or null if it is computed inside.
    ::mlir::OpOperand *getOperandFor(::mlir::Value inner);
    /// Whether an operand is read at positions of the region's choosing, by a gather or an anchor
    /// with no prologue. Any other operand broadcasts to the elements being computed.
    bool readsWhole(unsigned operand);
    bool isCopy() { return getBody()->without_terminator().empty(); }
    static FusedOp createCopy(::mlir::OpBuilder &builder, ::mlir::Location location,
                              ::mlir::Value source);
  }];
}

def Tcc_ChainOp : Tcc_RegionOp<"chain"> {
  let summary = "Fused ops that are computed a block at a time, in cache";
  let description = [{
    A task computes one `block` of the result, and before it just those parts of the other ops'
    results that the block needs.
  }];
  let arguments = (ins Variadic<Tcc_Tensor>:$inputs, Tcc_ExtentsAttr:$block, DenseI64ArrayAttr:$order);
  let results = (outs Tcc_Tensor:$result);
}

def Tcc_UnpackOp : Tcc_Op<"unpack", [Pure]> {
  let summary = "The weights that a packed constant holds";
  let description = [{
    It is never computed: the anchor that uses it reads the packed form, which its schedule defines.
  }];
  let arguments = (ins Tcc_Tensor:$input);
  let results = (outs Tcc_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type(operands, results)";
}
