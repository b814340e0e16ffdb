#pragma once

#include "dialect/PlanOps.h"

namespace tcc {

/// The room that a buffer takes, if the next is to start on a cache line.
inline int64_t alignedBytes(mlir::MemRefType type) {
  return roundUp(std::max<int64_t>(bytesOf(type), 1), 64);
}

} // namespace tcc
