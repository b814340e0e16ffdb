#pragma once

#include "compiler/codegen/Cells.h"

namespace tcc {

/// One register tile of a nest, or any of a run of tiles that differ only in their origin.
struct TileInstance {
  /// The position of its first element along each parallel loop. Null means zero.
  llvm::SmallVector<mlir::Value> origin;
  /// Along the row loop: where one tile of the run starts, and how many rows each has.
  int64_t firstRow = 0;
  int64_t rows = 1;
  int64_t columns = 1;
  /// For one vector at the end of an open loop: how many of its lanes count.
  mlir::Value columnLimit;
  /// In an open row loop: the padding as these rows meet it, counted from `firstRow`. Without it,
  /// the tile has one row and finds its padding when it runs.
  std::optional<Bound> rowBound;
  /// With weights that stream from memory: the tile's number among those that share a panel. Each
  /// prefetches its part of the next panel.
  mlir::Value turn;
  int64_t turns = 0;
};

/// Of `rows` rows from `firstRow`, the range that reads no padding at `tap`.
std::pair<int64_t, int64_t> rowsInside(const Bound &bound, int64_t firstRow, int64_t rows,
                                       int64_t tap);

/// Builds the reduction loops of a tile with its accumulators in registers, then its epilogue and
/// stores. This one emitter serves convolutions, products, pools, reductions and elementwise ops.
void emitRegisterTile(const TileContext &context, const TileInstance &tile);

} // namespace tcc
