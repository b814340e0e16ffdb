#pragma once

#include "dialect/Types.h"

namespace tcc {

/// A kernel sliding along one axis: the arithmetic of every convolution and pool.
template <typename Number>
struct BasicWindow {
  Number input;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t padBefore;
  int64_t padAfter;
  bool ceilMode = false;

  /// The distance from the first tap to the last, both included.
  int64_t span() const { return (kernel - 1) * dilation + 1; }
  Number output() const;
  /// Where a tap of an output reads; outside [0, input) is padding.
  Number position(Number output, int64_t tap) const {
    return output * stride + tap * dilation - padBefore;
  }

  /// How far beyond the input the last window reaches; negative if it stops short.
  Number excess() const { return position(output() - 1, kernel - 1) + 1 - input; }
  /// The most that it does, for any run-time extent.
  int64_t overhang() const;

  /// Throws `OpenExtentError` if the input has a run-time extent.
  BasicWindow<int64_t> fixed() const {
    return {Extent(input).fixed(), kernel, stride, dilation, padBefore, padAfter, ceilMode};
  }

  /// Checks that the numbers are in range, which the other methods rely on.
  mlir::LogicalResult verifyRanges(mlir::Operation *op) const;
  /// Checks, besides, that there is an output.
  mlir::LogicalResult verify(mlir::Operation *op) const;
};

using Window = BasicWindow<Extent>;
using FixedWindow = BasicWindow<int64_t>;

template <typename Op>
Window getPoolWindow(Op op, int axis) {
  return {extentOf(op.getInput(), 2 + axis),
          op.getKernel()[axis],
          op.getStride()[axis],
          op.getDilation()[axis],
          op.getPadding()[axis],
          op.getPadding()[2 + axis],
          op.getCeilMode()};
}

} // namespace tcc
