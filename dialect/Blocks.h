#pragma once

#include "dialect/KernelOps.h"

namespace tcc {

/// A rectangular part of a tensor.
struct Box {
  Shape start;
  Shape size;

  static Box whole(Dims shape) { return {Shape(shape.size(), 0), Shape(shape)}; }
  /// The block at `position` when `shape` is cut into blocks of `block`.
  static Box blockOf(Dims shape, Dims block, Dims position);
  bool operator==(const Box &) const = default;
};

/// The part of an operand that `op` reads to compute `box` of its result. Fails if the op cannot
/// compute that part alone.
std::optional<Box> neededBox(FusedOp op, unsigned operand, const Box &box);

/// What each of `stages`, which are in order, must compute for `box` of the last one's result.
std::optional<llvm::SmallVector<Box>> neededBoxes(llvm::ArrayRef<FusedOp> stages, const Box &box);

} // namespace tcc
