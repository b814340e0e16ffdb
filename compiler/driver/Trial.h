#pragma once

#include "compiler/driver/Batches.h"
#include "runtime/model/Model.h"

namespace tcc {

/// Compiles changed copies of a model's `@main` for this machine, to run them while compiling.
class TrialBuilder {
public:
  TrialBuilder(const BatchedModel &model, const CompileOptions &options);

  /// `change` gets the copy's module, and may add outputs after the model's own.
  Model build(llvm::function_ref<void(mlir::ModuleOp)> change) const;

private:
  /// Passes free the weights that their module has no use for, so each copy needs its own context.
  std::string bytecode;
  std::vector<Port> inputs;
  CompileOptions options;
};

mlir::Block &mainBody(mlir::ModuleOp module);

} // namespace tcc
