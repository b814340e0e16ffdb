#pragma once

#include "mlir/IR/Operation.h"

namespace tcc {

/// Whether each position along dimension `dim` of the op's result is computed in the same way, from
/// that position of the operands that have the dimension and from all of the others.
bool isParallelDim(mlir::Operation *op, int64_t dim);

/// The dimension of an operand that runs along the parallel dimension `dim` of the result, if it
/// has one. It may have an extent of one, and be broadcast.
std::optional<int64_t> findOperandDim(mlir::OpOperand &operand, int64_t dim);

} // namespace tcc
