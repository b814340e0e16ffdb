#include "compiler/codegen/Prefetch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tcc {
namespace {

constexpr int64_t cacheLine = 64;

} // namespace

/// Asks for the vectors that this tile will finish with, and for the last rows of windows of the
/// tile after it, if they come from far away.
void Prefetcher::beforeTile(ArrayRef<Cell> cells, Dims reductionLoops) {
  if (!nest.tile || tiling.rowLoop < 0)
    return;
  CellEmitter code(*this, position, tiling.lanes);
  auto streams = [&](const Access &access) {
    return isFar(access, machine) && access.strides[tiling.vectorLoop] == 1 &&
           access.strides[tiling.rowLoop] != 0;
  };
  for (const Access &access : llvm::concat<const Access>(
           ArrayRef(nest.inputs).drop_front(nest.stepInputs), ArrayRef(nest.outputs)))
    if (streams(access))
      for (const Cell &cell : cells)
        code.prefetch(access, cell);
  const Access &windows = nest.inputs.front();
  if (!streams(windows) || reductionLoops.size() != 2 ||
      !nest.extents.permuted(reductionLoops).isFixed())
    return;
  int64_t stride = std::clamp<int64_t>(
      floorDiv(windows.strides[tiling.rowLoop], windows.strides[reductionLoops[1]]).typical(), 1,
      2);
  for (const Cell &cell : cells)
    for (int64_t row = 0; row < stride; ++row)
      for (int64_t column = 0; column < stride; ++column) {
        Cell next = cell;
        next.shift[tiling.rowLoop] += tile.rows;
        next.shift[reductionLoops[0]] = nest.extents[reductionLoops[0]].fixed() - 1 - row;
        next.shift[reductionLoops[1]] = nest.extents[reductionLoops[1]].fixed() - 1 - column;
        code.prefetch(windows, next);
      }
}

/// The tiles of these rows take turns to ask for the first factor of the rows after them.
void Prefetcher::prefetchNextRows(int64_t loop, int64_t steps) {
  const Access &rows = nest.inputs.front();
  int64_t size = tile.rows * rows.strides[tiling.rowLoop].typical();
  int64_t perStep = ceilDiv(size, tiling.columnTiles.typical() * nest.typicalExtent(loop));
  Value next = b.addScaled(b.index(rows.base + size), rows.offset, 1);
  for (auto [variable, stride] : llvm::zip(tile.origin, rows.strides))
    next = b.addScaled(next, variable, stride);
  Scalar turn =
      b.scalar(tile.origin[tiling.vectorLoop]).apply<arith::DivUIOp>(b.index(tiling.columns()));
  next = b.addScaled(next, turn * nest.typicalExtent(loop) + b.scalar(position[loop]), perStep);
  int64_t line = cacheLine / elementBytes(rows);
  for (int64_t ahead = 0; ahead < steps * perStep; ahead += line)
    prefetch(b, rows.buffer, b.scalar(next) + ahead);
}

/// The tiles that share a panel of weights each ask for their part of the next one.
void Prefetcher::prefetchNextPanel(int64_t steps) {
  const Access &weights = nest.inputs[1];
  int64_t panels = tiling.columns() / weights.panelColumns, size = panels * weights.panelSize;
  Value panel = b.addScaled(b.index(weights.base + size), weights.offset, 1);
  Value done = b.addScaled(nullptr, tile.turn, size);
  for (auto [loop, variable] : llvm::enumerate(position)) {
    int64_t stride = std::abs(weights.strides[loop].typical());
    if (loop < nest.parallelLoops)
      panel = b.addScaled(panel, variable, stride);
    else
      done = b.addScaled(done, variable, stride * panels);
  }
  int64_t turns = llvm::bit_floor<uint64_t>(tile.turns);
  Scalar next = b.scalar(panel) + b.scalar(done).apply<arith::DivUIOp>(b.index(turns));
  int64_t line = cacheLine * 8 / nest.initial.getType().getIntOrFloatBitWidth();
  for (int64_t ahead = 0; ahead * turns < steps * tiling.columns(); ahead += line)
    prefetch(b, weights.buffer, next + ahead);
}

void Prefetcher::beforeSteps(int64_t loop, int64_t steps) {
  if (tile.turn)
    prefetchNextPanel(steps);
  if (tiling.prefetchesRows)
    prefetchNextRows(loop, steps);
}

} // namespace tcc
