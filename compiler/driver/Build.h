#pragma once

#include "compiler/backend/Backend.h"
#include "compiler/driver/Batches.h"

namespace tcc {

/// The processors that the options ask for. Throws `Error`.
std::vector<Target> resolveTargets(const CompileOptions &options);

/// Takes an imported model through the pipeline and the back end. Throws `Error`.
void buildModel(BatchedModel model, llvm::ArrayRef<Target> targets, EmitOptions emit,
                const CompileOptions &options);

} // namespace tcc
