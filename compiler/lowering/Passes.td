include "mlir/Pass/PassBase.td"

def LowerToLinalgPass : Pass<"tcc-lower-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Turn each region into a kernel of linalg ops, and each function into a plan";
  let description = [{
    A kernel holds either one `tcc.nest` or an `scf.forall` over blocks. Views become strides. A
    result that would only be copied, into a concatenation, an output or another order, is written
    there to begin with.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}

def MergeKernelsPass : Pass<"tcc-merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of equal kernels";
}

def LowerToLoopsPass : Pass<"tcc-lower-to-loops", "::mlir::ModuleOp"> {
  let summary = "Turn each nest into MLIR's plain scalar loops";
  let description = [{
    This is the reference that `-O0` takes in place of `tcc-vectorize`. It knows no packed weights,
    unstored padding or accumulators.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}
