#include "compiler/codegen/TileLoops.h"

#include "compiler/codegen/RegisterTile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tcc {
namespace {

/// With open rows, this many tiles ask for the next panel, since there may be no more.
constexpr int64_t openPrefetchTurns = 2;

/// Builds the loops that lead to each register tile of a nest.
class TileLoops {
public:
  TileLoops(LoopBuilder &b, const Nest &nest, const Machine &machine, bool parallel)
      : b(b), nest(nest), machine(machine), tiling(chooseTiling(nest, machine, parallel)),
        parallel(parallel) {
    tile.origin.resize(nest.parallelLoops);
  }

  void emit() {
    if (!parallel)
      return emitBlock({b.index(0), b.index(tiling.rowTiles)},
                       {b.index(0), b.index(tiling.columnTiles)});
    Sizes grid{tiling.rowBlocks, tiling.columnBlocks, tiling.rowParts};
    b.forAll(grid.count(), [&](Scalar task) {
      SmallVector<Scalar> at = b.delinearize(task, grid);
      Range rows = share(tiling.rowTiles, tiling.rowBlocks * tiling.rowParts,
                         at[0] * b.index(tiling.rowParts) + at[2]);
      emitBlock(rows, share(tiling.columnTiles, tiling.columnBlocks, at[1]));
    });
  }

private:
  using Range = std::pair<Scalar, Scalar>;

  /// Larger and smaller blocks alternate, so that each thread's run of tasks weighs the same.
  Range share(Extent tiles, Extent blocks, Scalar block) {
    auto start = [&](Scalar i) {
      return (i * b.index(tiles)).apply<arith::DivUIOp>(b.index(blocks));
    };
    return {start(block), start(block + 1)};
  }

  void emitBlock(Range rows, Range columns) {
    auto emitTile = [&] { emitRegisterTile({b, nest, tiling, machine}, tile); };
    if (tiling.columnsOutside)
      forEachColumnTile(columns, [&] { forEachRowTile(rows, emitTile); });
    else
      forEachRowTile(rows, [&] { forEachColumnTile(columns, emitTile); });
  }

  /// Sets the origin along `outerLoops`, and returns the tile's number along its own loop.
  Scalar locate(Scalar number, Dims outerLoops, Extent tiles) {
    Sizes extents = nest.extents.permuted(outerLoops);
    extents.push_back(tiles);
    SmallVector<Scalar> digits = b.delinearize(number, extents);
    for (auto [loop, digit] : llvm::zip(outerLoops, digits))
      tile.origin[loop] = digit;
    return digits.back();
  }

  /// Tiles share code if they have as many rows, and meet the padding in the same way.
  SmallVector<Run> rowRuns(EvenSplit split) {
    const Bound *bound = nest.boundAlong(tiling.rowLoop);
    if (!bound)
      return split.runs();
    return findRuns(split.parts, [&](int64_t part) {
      Sizes signature{split.size(part)};
      for (int64_t tap = 0; tap < nest.extents[bound->tapLoop].fixed(); ++tap) {
        auto [first, end] = rowsInside(*bound, split.start(part), split.size(part), tap);
        signature.append({first, end});
      }
      return signature;
    });
  }

  void takeTurn(Scalar turn) {
    bool isFixed = tiling.rowTiles.isFixed() && tiling.rowBlocks.isFixed();
    tile.turns = isFixed ? tiling.rowTiles.fixed() / tiling.rowBlocks.fixed() : openPrefetchTurns;
    tile.turn = isFixed ? turn : minimum(turn, b.index(openPrefetchTurns - 1));
  }

  void forEachRowTile(Range range, function_ref<void()> body) {
    b.forEach(range.first, range.second, [&](Scalar number) {
      if (prefetches())
        takeTurn(number - range.first);
      if (tiling.cuts.isOpen)
        return emitOpenPart(locate(number, tiling.outerRowLoops, tiling.cuts.count()), body);
      int64_t extent = tiling.rowLoop < 0 ? 1 : nest.extents[tiling.rowLoop].fixed();
      EvenSplit split{extent, ceilDiv(extent, tiling.rows)};
      Scalar part = locate(number, tiling.outerRowLoops, split.parts);
      if (tiling.rowLoop >= 0)
        tile.origin[tiling.rowLoop] = b.startOfPart(split.total, split.parts, part);
      b.dispatch(part, rowRuns(split), [&](Run run) {
        tile.firstRow = split.start(run.first);
        tile.rows = split.size(run.first);
        body();
      });
    });
  }

  /// `padding` is where the first of the rows starts to read, and how far the input reaches.
  void emitRows(Scalar first, int64_t rows, std::optional<std::pair<int64_t, int64_t>> padding,
                function_ref<void()> body) {
    tile.origin[tiling.rowLoop] = first;
    tile.rows = rows;
    tile.rowBound.reset();
    if (const Bound *bound = nest.boundAlong(tiling.rowLoop); bound && padding) {
      tile.rowBound = *bound;
      std::tie(tile.rowBound->start, tile.rowBound->extent) = *padding;
    }
    body();
  }

  void emitOpenPart(Scalar part, function_ref<void()> body) {
    const RowCuts &cuts = tiling.cuts;
    if (cuts.hasEdges == 0)
      return emitMiddle(part, body);
    Scalar middle = part - b.index(cuts.hasEdges * (cuts.first > 0));
    auto afterFirst = [&] {
      if (cuts.last == 0)
        return emitMiddle(middle, body);
      b.branch(
          middle < b.index(cuts.parts), [&] { emitMiddle(middle, body); },
          [&] { emitLastEdge(body); });
    };
    if (cuts.first == 0)
      return afterFirst();
    std::pair padding(nest.boundAlong(tiling.rowLoop)->start.fixed(), maxElements);
    b.branch(middle < 0, [&] { emitRows(b.index(0), cuts.first, padding, body); }, afterFirst);
  }

  /// With a stride, how far the last window overhangs depends on the extent.
  void emitLastEdge(function_ref<void()> body) {
    const Bound &bound = *nest.boundAlong(tiling.rowLoop);
    int64_t rows = tiling.cuts.last, taps = nest.extents[bound.tapLoop].fixed();
    int64_t reach = (rows - 1) * bound.outputStep + (taps - 1) * bound.tapStep + 1;
    Extent first = nest.extents[tiling.rowLoop] - rows;
    Extent excess = bound.start + first * bound.outputStep + reach - bound.extent;
    SmallVector<Run> amounts;
    int64_t most = std::clamp<int64_t>(excess.most(), 0, bound.overhang);
    for (int64_t amount = std::clamp<int64_t>(excess.least(), 0, most); amount <= most; ++amount)
      amounts.push_back({amount, 1});
    b.dispatch(b.index(excess), amounts, [&](Run run) {
      emitRows(b.index(first), rows, std::pair(0, reach - run.first), body);
    });
  }

  void emitMiddle(Scalar part, function_ref<void()> body) {
    const RowCuts &cuts = tiling.cuts;
    // Even parts suit tiles of neighbouring sizes; other tiles are better kept whole.
    bool isEven = llvm::is_contained(cuts.sizes, tiling.rows - 1);
    auto startOf = [&](Scalar i) {
      Scalar start = isEven ? b.startOfPart(cuts.middle, cuts.parts, i)
                            : minimum(i * tiling.rows, b.index(cuts.middle));
      return start + b.index(cuts.hasEdges * cuts.first);
    };
    Scalar row = startOf(part), end = startOf(part + 1);
    auto takeTiles = [&](int64_t size, Scalar limit,
                         std::optional<std::pair<int64_t, int64_t>> padding) {
      row =
          b.scalar(b.fold(row, limit - (size - 1), size, Value(row), [&](Scalar first, ValueRange) {
            emitRows(first, size, padding, body);
            return LoopBuilder::Values{first + size};
          })[0]);
    };
    if (tiling.rows == 1)
      return emitRows(row, 1, std::nullopt, body);
    for (int64_t size : cuts.sizes)
      takeTiles(size, end * b.index(cuts.hasEdges), std::pair(0, maxElements));
    takeTiles(1, end, std::nullopt);
  }

  void forEachColumnTile(Range range, function_ref<void()> body) {
    bool spansColumns = tiling.vectorLoop >= 0 && !tiling.reducesLanes;
    Extent extent = spansColumns ? nest.extents[tiling.vectorLoop] : 1;
    int64_t width = tiling.columns();
    b.forEach(range.first, range.second, [&](Scalar number) {
      Scalar part = locate(number, tiling.outerColumnLoops, ceilDiv(extent, width));
      if (spansColumns)
        tile.origin[tiling.vectorLoop] = part * width;
      if (!extent.isFixed())
        return emitOpenColumns(extent, body);
      int64_t count = extent.fixed();
      SmallVector<Run> runs;
      if (count >= width)
        runs.push_back({0, count / width});
      if (count % width != 0)
        runs.push_back({count / width, 1});
      b.dispatch(part, runs, [&](Run run) {
        tile.columns = std::min(width, count - run.first * width);
        body();
      });
    });
  }

  /// The columns that fill no tile go a vector at a time.
  void emitOpenColumns(Extent extent, function_ref<void()> body) {
    Scalar start = b.scalar(tile.origin[tiling.vectorLoop]);
    auto whole = [&] {
      tile.columns = tiling.columns();
      body();
    };
    if (exactDiv(extent, tiling.columns()))
      return whole();
    b.branch(start + tiling.columns() <= b.index(extent), whole, [&] {
      b.fold(start, b.index(extent), tiling.lanes, {}, [&](Scalar column, ValueRange) {
        tile.origin[tiling.vectorLoop] = column;
        tile.columns = tiling.lanes;
        if (!exactDiv(extent, tiling.lanes))
          tile.columnLimit = minimum(b.index(extent) - column, b.index(tiling.lanes));
        body();
        tile.columnLimit = nullptr;
        return LoopBuilder::Values();
      });
    });
  }

  bool prefetches() const {
    if (!tiling.columnsOutside || nest.stepInputs != 2 || tiling.rowTiles.most() <= 1)
      return false;
    const Access &weights = nest.inputs[1];
    return weights.panelColumns > 0 && tiling.columns() % weights.panelColumns == 0 &&
           weights.panelSize * tiling.columns() / weights.panelColumns * 4 <= machine.l2Bytes / 2;
  }

  LoopBuilder &b;
  const Nest &nest;
  const Machine &machine;
  Tiling tiling;
  bool parallel;
  TileInstance tile;
};

} // namespace

void emitNest(LoopBuilder &b, const Nest &nest, const Machine &machine, bool parallel) {
  TileLoops(b, nest, machine, parallel).emit();
}

} // namespace tcc
