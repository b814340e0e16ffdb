#pragma once

#include "compiler/backend/ObjectFormat.h"

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace tcc {

/// Everything in a model but its kernels and the content of its weights: the runtime core, the
/// tables, the exported functions and the note.
std::unique_ptr<llvm::Module> buildRuntimeModule(llvm::LLVMContext &context,
                                                 const EmittedModel &model);

/// Notes the module's exports, and the functions that it and the kernels may call.
void listSymbols(const llvm::Module &runtimeModule, Linkable &code);

} // namespace tcc
