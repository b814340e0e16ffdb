#pragma once

#include "compiler/backend/EmittedModel.h"

namespace llvm {
class Constant;
} // namespace llvm

namespace tcc {

/// The values of the structs of runtime/core/Tables.h, variant by variant.
struct Tables {
  std::vector<llvm::Constant *> programs;
  /// Empty without a training step.
  std::vector<llvm::Constant *> trainings;
};

/// Adds what they point to to `module`. Kernels are declared under their symbols.
Tables buildTables(llvm::Module &module, const EmittedModel &model, llvm::Constant *weights);

} // namespace tcc
