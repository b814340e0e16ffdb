#pragma once

#include "mlir/Pass/PassManager.h"

namespace tcc {

/// Runs the passes that `add` lists. An imported model is valid, so one that fails on it has a bug,
/// which this throws as an `Error`.
void runPasses(mlir::Operation *module, llvm::function_ref<void(mlir::OpPassManager &)> add);

} // namespace tcc
