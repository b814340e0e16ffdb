include "mlir/Pass/PassBase.td"

def SetMachinePass : Pass<"tcc-set-machine", "::mlir::ModuleOp"> {
  let summary = "Record on the module the processor that later passes schedule for";
  let options = [Option<"cpu", "cpu", "std::string", "\"host\"", "An LLVM processor name">];
}

def SchedulePass : Pass<"tcc-schedule", "::mlir::ModuleOp"> {
  let summary = "Choose each convolution's and matrix product's algorithm and tile, and pack weights";
  let description = [{
    Winograd's weights are up to four times as large, so it goes to the layers that gain most per
    byte, until the weights have grown by the factor that a library may.
  }];
  let options = [Option<"winograd", "winograd", "bool", "true", "Allow Winograd's algorithm">];
}

def RetilePass : Pass<"tcc-retile", "::mlir::ModuleOp"> {
  let summary = "Fit a schedule that was made for a wider machine to the module's own";
  let description = [{
    The weights keep their form, so that the code for several machines can share them. A wide panel
    is read as several narrow tiles.
  }];
}

def FormChainsPass : Pass<"tcc-form-chains", "::mlir::ModuleOp"> {
  let summary = "Join fused ops whose intermediate results are better kept in cache";
}

def VectorizePass : Pass<"tcc-vectorize", "::mlir::ModuleOp"> {
  let summary = "Tile each kernel's linalg ops into tasks and register tiles of vector ops";
  let description = [{
    A fill, a reduction and an epilogue that share an accumulator become one loop nest. Each result
    is computed by the same instructions whichever thread runs its task.
  }];
  let dependentDialects = ["::mlir::vector::VectorDialect", "::mlir::scf::SCFDialect"];
}

def ExpandMathPass : Pass<"tcc-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replace the math that would call a library with polynomials";
}

def ExpandDotsPass : Pass<"tcc-expand-dots", "::mlir::ModuleOp"> {
  let summary = "Replace `tcc.dot` with the processor's instruction, or with plain vector ops";
  let description = [{
    For bytes, both forms give exactly the same sums. Loads from `tcc.words` become loads from its
    source.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::vector::VectorDialect"];
}

def PlanMemoryPass : Pass<"tcc-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Give every buffer an offset, and every kernel the form of a task";
  let description = [{
    A model's allocations get a `tcc.offset` in one workspace, by their live ranges. A kernel gains
    two arguments, its task's number and its thread's scratch memory, and records `tcc.tasks` and
    `tcc.scratch`.
  }];
}

def LowerToLLVMPass : Pass<"tcc-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert the kernels to the LLVM dialect, and drop the functions that launch them";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect"];
}
