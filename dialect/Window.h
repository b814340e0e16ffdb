#pragma once

#include "dialect/Types.h"

namespace tcc {

/// A kernel sliding along one axis: the arithmetic of every convolution and pool.
struct Window {
  int64_t input;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t padBefore;
  int64_t padAfter;
  bool ceilMode = false;

  /// The distance from the first tap to the last, both included.
  int64_t span() const { return (kernel - 1) * dilation + 1; }
  int64_t output() const;
  /// Where a tap of an output reads; outside [0, input) is padding.
  int64_t position(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - padBefore;
  }

  /// How far beyond the input the last window reaches; negative if it stops short.
  int64_t excess() const { return position(output() - 1, kernel - 1) + 1 - input; }
  int64_t overhang() const { return std::max<int64_t>(excess(), 0); }

  /// Checks that the numbers are in range, which the other methods rely on.
  mlir::LogicalResult verifyRanges(mlir::Operation *op) const;
  /// Checks, besides, that there is an output.
  mlir::LogicalResult verify(mlir::Operation *op) const;
};

template <typename Op>
Window getPoolWindow(Op op, int axis) {
  return {shapeOf(op.getInput())[2 + axis],
          op.getKernel()[axis],
          op.getStride()[axis],
          op.getDilation()[axis],
          op.getPadding()[axis],
          op.getPadding()[2 + axis],
          op.getCeilMode()};
}

} // namespace tcc
