#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/StateOps.h.inc"

namespace tcc {

/// The kept tensor that `value` is, apart from views, casts and rows that were put into it.
StateOp findState(mlir::Value value);

/// Whether `graph` reads or keeps any state.
bool usesState(mlir::Block &graph);

} // namespace tcc
