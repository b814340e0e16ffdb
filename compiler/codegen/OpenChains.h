#pragma once

#include "dialect/RegionOps.h"

namespace tcc {

/// A graph at its typical extents, on which chains are priced. If it has no open ones, that is the
/// graph itself.
class TypicalGraph {
public:
  explicit TypicalGraph(mlir::Block &graph);

  auto regions() { return typical->getOps<FusedOp>(); }

  /// Turns a chain of this graph into one of the original, if it holds for all extents.
  bool restore(llvm::SmallVectorImpl<FusedOp> &stages, Sizes &block) const;

private:
  mlir::Block copy;
  mlir::Block *typical;
  llvm::DenseMap<mlir::Operation *, FusedOp> originals;
};

} // namespace tcc
