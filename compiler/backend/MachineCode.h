#pragma once

#include "compiler/backend/EmittedModel.h"

namespace tcc {

/// Takes the variants' kernels, and gives each its target, attributes and symbol, in one module.
std::unique_ptr<llvm::Module> joinKernels(llvm::MutableArrayRef<Variant> variants,
                                          const EmittedModel &model);

/// The optimized kernels as text.
std::string printKernelIr(llvm::Module &kernels, const EmittedModel &model);
std::string printKernelAssembly(llvm::Module &kernels, const EmittedModel &model);

/// The modules share a context.
std::string generateOneObject(llvm::Module &runtime, std::unique_ptr<llvm::Module> kernels,
                              const EmittedModel &model);

/// Relocatable objects for both modules, generated in parallel. How the kernels are divided among
/// them does not depend on the number of CPUs.
std::vector<std::string> generateObjects(llvm::Module &runtime,
                                         std::unique_ptr<llvm::Module> kernels,
                                         const EmittedModel &model);

} // namespace tcc
