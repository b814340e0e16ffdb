#pragma once

#include "compiler/import/Import.h"

namespace tcc {

/// A model as one function for each batch that it will have a plan for.
struct BatchedModel {
  /// `@main` comes first, and is for the model's own shapes or a run-time batch of one.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<int64_t> batches;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> warnings;
  /// With `--train`: the arrays of the function `@train`, which comes last.
  std::optional<Training> training;
};

/// Imports a model for inference. If it has a run-time batch, proves that its samples are
/// independent, and with `severalPlans` adds a function that takes several at once. Throws `Error`.
BatchedModel importInference(mlir::MLIRContext &context, const std::string &path,
                             const CompileOptions &options, bool severalPlans);

/// The same, and with `--train` its training step.
BatchedModel importBatches(mlir::MLIRContext &context, const std::string &path,
                           const CompileOptions &options, bool severalPlans);

} // namespace tcc
