#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tcc {

/// Translates kernels in the LLVM dialect, and gives each the signature of a `Step`'s kernel.
std::unique_ptr<llvm::Module> translateKernels(mlir::ModuleOp module, llvm::LLVMContext &context);

} // namespace tcc
