#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/ControlOps.h.inc"

namespace tcc {

/// Visits the body of every function under `root`, and before it the graphs that are nested in it.
/// Each takes all that it uses as arguments, so a pass can treat it by itself.
void forEachGraph(mlir::Operation *root, llvm::function_ref<void(mlir::Block &)> visit);

} // namespace tcc
