#pragma once

#include "compiler/driver/Options.h"
#include "compiler/frontend/EntrySource.h"

namespace mlir {
class DialectRegistry;
class MLIRContext;
class OpPassManager;
} // namespace mlir

namespace tcc {

struct Trial;

void registerDialects(mlir::DialectRegistry &registry);

/// Takes a model's file through every stage. `trial` may be null. Throws `Error`.
void runPipeline(mlir::MLIRContext &context, llvm::ArrayRef<EntrySource> sources,
                 const std::string &output, const CompileOptions &options, Trial *trial);

/// Just the passes, from an imported model that carries its machine to finished plans and kernels.
void addPassesToPlans(mlir::OpPassManager &passes, const PassOptions &options);

} // namespace tcc
