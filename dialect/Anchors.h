#pragma once

// Questions that several passes ask about the ops that anchor a fused region.

#include "dialect/Window.h"

namespace tcc {

/// Whether `op` is a convolution, a max pool or a sum pool.
bool hasWindows(mlir::Operation *op);
/// For those, and for a `tcc.correlate`.
Window getWindow(mlir::Operation *op, int axis);

/// Whether each output channel reads only its own input channel: a pool or a depthwise convolution.
bool isChannelwise(mlir::Operation *op);

/// Whether a channelwise op has too few channels to fill a vector, and runs along rows instead.
bool prefersPlanes(mlir::Operation *op);

/// Whether an operand of a matrix product is the same matrix for the whole batch.
inline bool hasOneMatrix(mlir::Value operand) {
  return product(shapeOf(operand).drop_back(2)) == 1;
}

/// How many steps an anchor combines for each result.
int64_t reductionLength(mlir::Operation *anchor);

/// The gather that has `value` as its source, if any.
mlir::Operation *getGatherFrom(mlir::Value value);

} // namespace tcc
