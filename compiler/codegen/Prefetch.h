#pragma once

#include "compiler/codegen/RegisterTile.h"

namespace tcc {

/// Lets a tile ask for memory that it or the tiles after it will soon need.
class Prefetcher : TileContext {
public:
  /// `position` holds the variable of each loop that is being built.
  Prefetcher(const TileContext &context, const TileInstance &tile,
             llvm::ArrayRef<mlir::Value> position)
      : TileContext(context), tile(tile), position(position) {}

  /// At the start of a tile, whose results are `cells`.
  void beforeTile(llvm::ArrayRef<Cell> cells, Dims reductionLoops);
  /// In the innermost loop, for the next `steps` of it.
  void beforeSteps(int64_t loop, int64_t steps);

private:
  void prefetchNextRows(int64_t loop, int64_t steps);
  void prefetchNextPanel(int64_t steps);

  const TileInstance &tile;
  llvm::ArrayRef<mlir::Value> position;
};

} // namespace tcc
