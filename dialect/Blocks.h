#pragma once

#include "dialect/RegionOps.h"

namespace tcc {

/// The part of an operand that `op` reads to compute `box` of its result. Fails if the op cannot
/// compute that part alone.
std::optional<Box> neededBox(FusedOp op, unsigned operand, const Box &box);

/// What each of `stages`, which are in order, must compute for `box` of the last one's result.
std::optional<llvm::SmallVector<Box>> neededBoxes(llvm::ArrayRef<FusedOp> stages, const Box &box);

} // namespace tcc
