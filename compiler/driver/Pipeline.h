#pragma once

#include "compiler/driver/Options.h"

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace tcc {

void registerDialects(mlir::DialectRegistry &registry);

/// From an imported model, which carries its machine, to planned launches of finished kernels.
void buildPipeline(mlir::OpPassManager &passes, const CompileOptions &options);

} // namespace tcc
