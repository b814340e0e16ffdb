#pragma once

#include "compiler/backend/EmittedModel.h"

namespace llvm {
class Constant;
} // namespace llvm

namespace tcc {

/// The values of the structs of runtime/core/Tables.h.
struct Tables {
  llvm::Constant *program;
  /// Null without a training step.
  llvm::Constant *training;
};

/// Adds what they point to to `module`. Kernels are declared under their private symbols.
Tables buildTables(llvm::Module &module, const EmittedModel &model, llvm::Constant *weights);

} // namespace tcc
