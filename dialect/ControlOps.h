#pragma once

#include "dialect/Attributes.h"
#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/ControlOps.h.inc"

namespace tcc {

/// Visits the body of every function under `root`, and before it the graphs that are nested in it.
/// Each takes all that it uses as arguments, so a pass can treat it by itself.
void forEachGraph(mlir::Operation *root, llvm::function_ref<void(mlir::Block &)> visit);

/// Whether `op`, which may be null, is a `tcc.if` or a `tcc.loop`.
inline bool holdsGraphs(mlir::Operation *op) { return llvm::isa_and_nonnull<IfOp, LoopOp>(op); }

/// The symbols that `op`, or any op in it, measures.
std::vector<Symbol> findMeasured(mlir::Operation *op);

/// The first op that uses a symbol where it is not measured, or measures it again. Null if none
/// does.
mlir::Operation *findUnmeasuredUse(mlir::Block &graph);

} // namespace tcc
