#pragma once

#include "compiler/frontend/Graphs.h"
#include "compiler/import/Import.h"

namespace tcc {

/// A model of one entry point with one plan.
ModelGraphs graphsOf(ImportedModel model);

/// Imports a model for inference. If only its first extents are open and its samples prove to be
/// independent, it has a batch, and `severalPlans` adds a function that takes several samples at
/// once. Any other open extent is a symbol. Throws `Error`.
ModelGraphs importInference(mlir::MLIRContext &context, const std::string &path,
                            const ImportOptions &options, bool severalPlans);

} // namespace tcc
