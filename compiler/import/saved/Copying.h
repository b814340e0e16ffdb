#pragma once

#include "compiler/import/GraphBuilder.h"

#include "mlir/IR/IRMapping.h"

namespace tcc {

/// Builds an op of a saved module again. That finds what it needs of the extents, which a module
/// that was written by hand may not list, and for training it unrolls loops.
void copyOp(GraphBuilder &g, mlir::Operation &op, mlir::IRMapping &copies);

} // namespace tcc
