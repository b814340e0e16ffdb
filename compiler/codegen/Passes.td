include "mlir/Pass/PassBase.td"

def SetMachinePass : Pass<"tcc-set-machine", "::mlir::ModuleOp"> {
  let summary = "Record on the module the processor that later passes schedule for";
  let options = [Option<"cpu", "cpu", "std::string", "\"host\"", "An LLVM processor name">];
}

def SchedulePass : Pass<"tcc-schedule", "::mlir::ModuleOp"> {
  let summary = "Choose each convolution's and matrix product's algorithm and tile";
  let description = [{
    Winograd's weights are up to four times as large, so it goes to the layers that gain most per
    byte, until the weights have grown by the factor that a library may.
  }];
  let options = [Option<"winograd", "winograd", "bool", "true", "Allow Winograd's algorithm">,
                 Option<"narrowPanels", "narrow-panels", "bool", "false",
                        "Give each vector a panel, which a narrower machine reads as one tile">];
}

def PackWeightsPass : Pass<"tcc-pack-weights", "::mlir::ModuleOp"> {
  let summary = "Lay each product's weights out in the order that its tile reads them";
  let description = [{
    Constants are packed now, and equal ones once, whichever functions use them. Other weights are
    packed by a copy, if enough tiles read them.
  }];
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
  let summary = "Turn each nest into tasks and register tiles of vector ops";
  let description = [{
    Each result is computed by the same instructions whichever thread runs its task.
  }];
  let dependentDialects = ["::mlir::vector::VectorDialect", "::mlir::scf::SCFDialect"];
}

def ExpandMathPass : Pass<"tcc-expand-math", "::mlir::ModuleOp"> {
  let summary = "Replace the math that would call a library with polynomials";
}

def ExpandDotsPass : Pass<"tcc-expand-dots", "::mlir::ModuleOp"> {
  let summary = "Replace the dot ops with the processor's instructions, or with plain vector ops";
  let description = [{
    For bytes, both forms give exactly the same sums. Loads from `tcc.words` become loads from its
    source.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::vector::VectorDialect"];
}

def FormTasksPass : Pass<"tcc-form-tasks", "::mlir::ModuleOp"> {
  let summary = "Make each kernel's body one of its tasks, with its buffers in scratch memory";
}

def FormWavesPass : Pass<"tcc-form-waves", "::mlir::ModuleOp"> {
  let summary = "Let neighbouring launches that do not depend on each other run side by side";
  let description = [{
    Their order stays, since it is the one that keeps results in the cache of a single thread.
  }];
}

def PlanMemoryPass : Pass<"tcc-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Give each buffer of a plan an offset in one workspace, by their live ranges";
}

def LowerToLLVMPass : Pass<"tcc-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Turn the kernels into functions of the LLVM dialect, and drop the plans";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::func::FuncDialect", "::mlir::memref::MemRefDialect"];
}
