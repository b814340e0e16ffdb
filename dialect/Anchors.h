#pragma once

// What follows from the answers that ops give through their interfaces.

#include "dialect/Dialect.h"

namespace tcc {

/// Whether `op`, which may be null, is a convolution or a pool.
bool hasWindows(mlir::Operation *op);
inline Window getWindow(mlir::Operation *op, int axis) {
  return llvm::cast<Windowed>(op).getWindow(axis);
}

/// Whether each output channel reads only its own input channel: a pool or a depthwise convolution.
bool isChannelwise(mlir::Operation *op);

/// Whether a channelwise op has too few channels to fill a vector, and runs along rows instead.
bool prefersPlanes(mlir::Operation *op);

/// A convolution or pool like `op`, on other operands and with other padding.
mlir::Value withPadding(TensorBuilder &b, mlir::Operation *op, llvm::ArrayRef<mlir::Value> operands,
                        Dims padding);

/// For the ops with windows: the part of the input that `box` of the result needs, and their
/// answer to `Anchor::arrange`.
std::optional<Box> windowsInput(mlir::Operation *op, const Box &box);
Shape arrangeWindows(mlir::Operation *op, Arrangement &operands);

inline int64_t countSteps(mlir::Operation *anchor) {
  return llvm::cast<Anchor>(anchor).countSteps();
}
inline ChannelDims channelDimsOf(mlir::Operation *product) {
  return llvm::cast<Product>(product).getChannelDims();
}

/// Whether `op` computes each position along `dim` of its result alike, and from the same position
/// of its operands alone.
bool isParallelDim(mlir::Operation *op, int64_t dim);
/// For such a `dim`, the dimension of the operand that goes with it, or nothing if every position
/// reads the whole operand.
std::optional<int64_t> findOperandDim(mlir::OpOperand &operand, int64_t dim);

/// The gather that has `value` as its source, if any.
mlir::Operation *getGatherFrom(mlir::Value value);

} // namespace tcc
