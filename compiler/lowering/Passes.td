include "mlir/Pass/PassBase.td"

def LowerToLinalgPass : Pass<"tcc-lower-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Turn each region into a kernel of linalg ops, and the graph into their launches";
  let description = [{
    A model's function then takes flat buffers, its inputs and then its outputs, and a kernel holds
    either one group of linalg ops or an `scf.forall` over blocks. Views become strides. A result
    that would only be copied, into a concatenation, an output or another order, is written there
    to begin with.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}

def MergeKernelsPass : Pass<"tcc-merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of equal kernels";
}
