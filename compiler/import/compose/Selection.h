#pragma once

#include "compiler/import/Subgraph.h"

// Ops whose results have as many elements as the data says.

namespace tcc::compose {

/// The row-major positions of the elements that are not zero.
mlir::Value findNonzero(GraphBuilder &g, mlir::Value x);
/// For each dimension of `shape`, the coordinates of row-major positions.
Values coordinatesOf(GraphBuilder &g, mlir::Value positions, const Sizes &shape);

/// 0 `counts[0]` times, then 1 `counts[1]` times, and so on. `total` is their sum, if that is
/// known.
mlir::Value repeatedPositions(GraphBuilder &g, mlir::Value counts,
                              std::optional<Extent> total = {});

struct Groups {
  /// For each group, the position of its first member and how many it has.
  mlir::Value firsts, counts;
  /// For each position, its group.
  mlir::Value inverse;
};

enum class GroupOrder { Sorted, FirstSeen, Runs };

/// Groups the equal slices along `dim`; with `Runs`, only those that are neighbours.
Groups groupEqual(GraphBuilder &g, mlir::Value x, int64_t dim, GroupOrder order);

} // namespace tcc::compose
