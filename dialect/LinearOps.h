#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/LinearOps.h.inc"

namespace tcc {

/// Where a mask lets a query attend.
mlir::Value visibleKeys(TensorBuilder &b, mlir::Value mask);
/// The scores and the values of attention under a mask, which may be null, as `tcc.attention`
/// defines them.
mlir::Value maskScores(TensorBuilder &b, mlir::Value scores, mlir::Value mask);
mlir::Value maskValues(TensorBuilder &b, mlir::Value values, mlir::Value mask);
/// The mask of `tcc.causal_attention`.
mlir::Value causalMask(TensorBuilder &b, mlir::Value query, mlir::Value key);

} // namespace tcc
