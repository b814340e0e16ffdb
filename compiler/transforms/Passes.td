include "mlir/Pass/PassBase.td"

def SinkConstantsPass : Pass<"tcc-sink-constants", "::mlir::ModuleOp"> {
  let summary = "Copy into each branch and loop the inputs that follow from constants alone";
  let description = "Only there can they be folded, and packed as weights.";
}

def DecomposePass : Pass<"tcc-decompose", "::mlir::ModuleOp"> {
  let summary = "Reduce the graph to the ops that have a lowering";
  let description = [{
    Leaves views, concatenations, gathers, elementwise ops, reductions, scans, matrix products, max
    and sum pools, convolutions without a bias, and attention over many keys or a cache as one op.
    Checks are left with one element, and constants are folded. No tensor that remains is empty. A
    long sum is taken in f64, or in several steps.
  }];
  let options = [Option<"explicitPadding", "explicit-padding", "bool", "false",
                        "Store every window's padding, as scalar loops need">,
                 Option<"streams", "stream-attention", "bool", "true",
                        "Keep attention over many keys whole, which scalar loops cannot">];
}

def DifferentiatePass : Pass<"tcc-differentiate", "::mlir::ModuleOp"> {
  let summary = "Turn each function into its backward pass";
  let description = [{
    The function gains an argument for each result's gradient, and returns those of its arguments
    that are not always zero. `--train` differentiates in the same way, and keeps the forward pass.
  }];
}

def LimitLibertiesPass : Pass<"tcc-limit-liberties", "::mlir::ModuleOp"> {
  let summary = "Decide where the last bits of a result may be traded for speed";
  let description = [{
    A value is sensitive if a rounding error in it could decide a comparison, a rounding or a cast
    to integers, or move it across zero before a root, a logarithm or a division. The products,
    exponentials and logarithms that give such values get `tcc.exact`, which later passes respect.
    Each `tcc.optional_rounding` of a 16-bit float is kept for such a decision, or else dropped.

    A function is judged once, as it was imported, since later passes add comparisons of their own.
  }];
  let options = [Option<"exact", "exact", "bool", "false", "Take every value as sensitive">];
}

def SimplifyPass : Pass<"tcc-simplify", "::mlir::ModuleOp"> {
  let summary = "Fold constants, scales and padding, and bring elementwise ops to their producers";
  let description = [{
    Batch norm is folded here, as the scale and shift that it decomposes to. The pass runs both
    before and after `tcc-decompose`.
  }];
}

def HoistSlicesPass : Pass<"tcc-hoist-slices", "::mlir::ModuleOp"> {
  let summary = "Compute only the rows of a product that reach a slice";
  let description = [{
    A classifier that reads one token needs its last block for that token alone. An op is narrowed
    if all its users read the same part of it. The graph must be decomposed.
  }];
}

def HoistChecksPass : Pass<"tcc-hoist-checks", "::mlir::ModuleOp"> {
  let summary = "Run the checks of a graph that keeps state before all that they do not need";
  let description = [{
    A call that fails must leave the state as it was, so only what follows the last check can change
    it in place. Of several checks of one value, the first stays.
  }];
}

def FusePass : Pass<"tcc-fuse", "::mlir::ModuleOp"> {
  let summary = "Put every computation into a `tcc.fused` region";
  let description = [{
    An op joins the region of its users if that computes none of its elements twice; only the
    centring of a tensor that is being reduced is repeated for each user. A value that
    a region uses in two roles, as a convolution's input and as a residual, is two operands.
  }];
  let options = [Option<"alone", "alone", "bool", "false", "Give every op a region of its own">];
}

def AssignLayoutPass : Pass<"tcc-assign-layout", "::mlir::ModuleOp"> {
  let summary = "Choose the order in memory of every result";
  let description = [{
    Convolutions and pools write channels last, and other ops follow their operands. Views cost
    nothing, so a copy appears only where a reshape has no strides, or where an anchor cannot load
    vectors from its operand as it lies.
  }];
}
