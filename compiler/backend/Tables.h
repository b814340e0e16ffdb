#pragma once

#include "compiler/backend/EmittedModel.h"

namespace llvm {
class Constant;
} // namespace llvm

namespace tcc {

/// Adds the tables of runtime/core/Tables.h to `module`, and returns the value of the `TccProgram`.
/// Kernels are declared under their private symbols.
llvm::Constant *buildTables(llvm::Module &module, const EmittedModel &model,
                            llvm::Constant *weights);

} // namespace tcc
