#pragma once

#include "compiler/driver/Batches.h"

namespace tcc {

/// On `@train`: for each argument and then each result, its index among the step's arrays.
inline constexpr llvm::StringLiteral arraysAttr = "tcc.arrays";

/// Adds the function `@train`, a forward and a backward pass, to a model that has been imported
/// from `path`. Throws `Error`.
void addTrainingStep(BatchedModel &model, const std::string &path, const CompileOptions &options);

} // namespace tcc
