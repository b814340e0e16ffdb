#pragma once

#include "compiler/frontend/Graphs.h"
#include "compiler/import/Options.h"

namespace tcc {

/// Imports a model for inference. If it has a run-time batch, proves that its samples are
/// independent, and with `severalPlans` adds a function that takes several at once. Throws `Error`.
ModelGraphs importInference(mlir::MLIRContext &context, const std::string &path,
                            const ImportOptions &options, bool severalPlans);

} // namespace tcc
