#pragma once

#include "compiler/backend/EmittedModel.h"

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace tcc {

/// Everything in a model but its kernels and the content of its weights: the runtime core, the
/// tables, the exported functions and the note.
std::unique_ptr<llvm::Module> buildRuntimeModule(llvm::LLVMContext &context,
                                                 const EmittedModel &model);

/// The C library's functions that the runtime module and the kernels may call.
std::vector<std::string> libcFunctions(const llvm::Module &runtimeModule);

} // namespace tcc
