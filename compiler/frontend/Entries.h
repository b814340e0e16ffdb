#pragma once

#include "compiler/frontend/EntrySource.h"
#include "compiler/frontend/Graphs.h"
#include "compiler/import/Options.h"

namespace tcc {

/// The same sources, with one for each program of a file that holds several. Throws `Error`.
std::vector<EntrySource> expandPrograms(llvm::ArrayRef<EntrySource> sources);

/// Imports the entry points for inference, into one module. `severalPlans` adds the functions for
/// several samples of a batch, and for one step of a model with state. Throws `Error`.
ModelGraphs importEntries(mlir::MLIRContext &context, llvm::ArrayRef<EntrySource> sources,
                          const ImportOptions &options, bool severalPlans);

} // namespace tcc
