#include "compiler/codegen/RegisterTile.h"

#include "compiler/codegen/Dots.h"
#include "compiler/codegen/Prefetch.h"
#include "compiler/lowering/LinalgBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tcc {
namespace {

/// A reduction loop is unrolled whole up to this many updates of accumulators.
constexpr int64_t unrolledUpdates = 112;

using Values = LoopBuilder::Values;
using RowRange = std::pair<int64_t, int64_t>;

class TileEmitter : TileContext {
public:
  TileEmitter(const TileContext &context, const TileInstance &tile)
      : TileContext(context), tile(tile), position(tile.origin),
        vectors(!tiling.reducesLanes ? ceilDiv(tile.columns, tiling.lanes)
                : nest.narrowTerm    ? 1
                                     : tiling.vectors) {
    position.resize(nest.loops());
    for (int64_t loop = nest.parallelLoops; loop < nest.loops(); ++loop)
      if (loop != tiling.vectorLoop)
        loops.push_back(loop);
    if (tiling.reducesLanes)
      loops.push_back(tiling.vectorLoop);
  }

  void emit() {
    Values sums;
    SmallVector<Cell> results;
    addCells(results, -1, 0, {0, tile.rows}, tile.columns);
    Prefetcher(*this, tile, position).beforeTile(results, loops);
    if (nest.step) {
      sums.assign(tile.rows * vectors, Lanes(b, machine, tiling.lanes, 0).widen(nest.initial));
      sums = emitLoops(loops, {0, tile.rows}, sums);
    }
    int64_t atOnce = ceilDiv(tiling.interleave / 2, vectors);
    int64_t rolled =
        tiling.rollsEpilogue && tile.rows >= 3 * atOnce ? tile.rows / atOnce * atOnce : 0;
    if (rolled == 0)
      return finish({0, tile.rows}, sums);
    Lanes whole(b, machine, tiling.lanes, tiling.lanes);
    Value parked = b.scratchBuffer(rolled * vectors * tiling.lanes, nest.initial.getType());
    for (int64_t i = 0; i < rolled * vectors; ++i)
      whole.store(sums[i], parked, b.index(i * tiling.lanes), 1);
    finish({rolled, tile.rows}, sums);
    b.forEach(rolled / atOnce, [&](Scalar turn) {
      position[tiling.rowLoop] = b.addScaled(tile.origin[tiling.rowLoop], turn, atOnce);
      Scalar start = turn * (atOnce * vectors * tiling.lanes);
      for (int64_t i = 0; i < atOnce * vectors; ++i)
        sums[i] = whole.load(parked, start + i * tiling.lanes, 1);
      finish({0, atOnce}, sums);
    });
  }

private:
  /// Applies the epilogue to some rows, and stores them.
  void finish(RowRange rows, const Values &sums) {
    SmallVector<Cell> cells;
    addCells(cells, -1, 0, rows, tile.columns);
    CellEmitter code(*this, position, tiling.reducesLanes ? 1 : tiling.lanes, rows.second);
    for (ArrayRef<Cell> rest = cells; !rest.empty();) {
      ArrayRef<Cell> group = rest.take_front(tiling.interleave);
      rest = rest.drop_front(group.size());
      Values reduced;
      SmallVector<Values> results;
      for (const Cell &cell : nest.step ? group : ArrayRef<Cell>()) {
        reduced.push_back(tiling.reducesLanes
                              ? joinLanes(ArrayRef(sums).slice(cell.accumulator, vectors))
                              : sums[cell.accumulator]);
        results.push_back({reduced.back()});
      }
      if (nest.finish)
        results = code.evaluate(nest.finish, group, nest.reduced, reduced);
      for (auto [cell, values] : llvm::zip_equal(group, results))
        for (auto [value, output] : llvm::zip_equal(values, nest.outputs))
          code.store(value, output, cell);
    }
  }

  /// Adds the cells of some rows, `columns` wide, at `step` along `loop` (-1 for none).
  void addCells(SmallVector<Cell> &cells, int64_t loop, int64_t step, RowRange rows,
                int64_t columns) const {
    for (int64_t row = rows.first; row < rows.second; ++row)
      for (int64_t column = 0; column < columns; column += tiling.lanes) {
        Cell cell{Shape(nest.loops(), 0), std::min(tiling.lanes, columns - column),
                  static_cast<size_t>(row * vectors + column / tiling.lanes % vectors),
                  tiling.reducesLanes ? stepLimit : tile.columnLimit};
        for (auto [along, amount] : {std::pair(tiling.rowLoop, row),
                                     std::pair(tiling.vectorLoop, column), std::pair(loop, step)})
          if (along >= 0)
            cell.shift[along] += amount;
        cells.push_back(std::move(cell));
      }
  }

  const Bound *boundOn(int64_t loop) const {
    if (tile.rowBound && tile.rowBound->tapLoop == loop)
      return &*tile.rowBound;
    const Bound *bound =
        llvm::find_if(nest.bounds, [&](const Bound &x) { return x.tapLoop == loop; });
    return bound == nest.bounds.end() ? nullptr : bound;
  }

  /// Whether the padding that `bound` describes is known while compiling.
  bool isStatic(const Bound &bound) const {
    if (bound.outputLoop >= 0 && bound.outputLoop == tiling.rowLoop)
      return !tiling.cuts.isOpen || tile.rowBound;
    return bound.outputLoop < 0 && bound.isFixed();
  }

  RowRange rowsAt(int64_t loop, int64_t step, RowRange rows) const {
    const Bound *bound = boundOn(loop);
    if (!bound || !isStatic(*bound))
      return rows;
    auto [first, end] = rowsInside(*bound, tile.firstRow, tile.rows, step);
    return {std::max(first, rows.first), std::min(end, rows.second)};
  }

  /// Updates the accumulators for steps [first, end) of `loop`, counted from its variable.
  Values emitSteps(int64_t loop, int64_t first, int64_t end, function_ref<RowRange(int64_t)> rowsOf,
                   Values sums) {
    SmallVector<Cell> cells;
    if (tiling.reducesLanes)
      addCells(cells, loop, first, rowsOf(first), end - first);
    else
      for (int64_t step = first; step < end; ++step)
        addCells(cells, loop, step, rowsOf(step), tile.columns);
    CellEmitter code(*this, position, tiling.lanes);
    if (nest.narrowTerm)
      return addNarrowTerms(code, cells, std::move(sums));
    // Windows overlap, so going by address uses each loaded vector up before the next.
    if (nest.stepInputs > 0 && tiling.lanes > 1 && !tiling.reducesLanes &&
        nest.inputs[0].strides[tiling.vectorLoop] != 0)
      llvm::sort(cells, [&](const Cell &x, const Cell &y) {
        return std::pair(code.shiftOf(nest.inputs[0], x).typical(), x.accumulator) <
               std::pair(code.shiftOf(nest.inputs[0], y).typical(), y.accumulator);
      });
    if (loop >= 0 && position[loop])
      Prefetcher(*this, tile, position).beforeSteps(loop, end - first);
    for (const Cell &cell : cells) {
      Value &sum = sums[cell.accumulator];
      Value next = code.evaluate(nest.step, cell, nest.step->getArguments().back(), sum)[0][0];
      sum = tiling.reducesLanes ? code.lanes(cell).merge(next, sum) : next;
    }
    return sums;
  }

  Values addNarrowTerms(CellEmitter &code, MutableArrayRef<Cell> cells, Values sums) const {
    llvm::sort(cells, [](const Cell &x, const Cell &y) {
      return std::tie(x.accumulator, x.shift) < std::tie(y.accumulator, y.shift);
    });
    while (!cells.empty()) {
      const Cell &first = cells.front();
      ArrayRef<Cell> alike = cells.take_front(mostNarrowTerms).take_while([&](const Cell &cell) {
        return cell.accumulator == first.accumulator && cell.active == first.active;
      });
      alike = alike.take_front(llvm::bit_floor(alike.size()));
      Value &sum = sums[first.accumulator];
      Value next = b.scalar(sum) + code.addInPairs(alike).toFloat(64);
      sum = tiling.reducesLanes ? code.lanes(first).merge(next, sum) : next;
      cells = cells.drop_front(alike.size());
    }
    return sums;
  }

  Values forSteps(int64_t loop, Scalar begin, Scalar end, int64_t step, const Values &sums,
                  function_ref<Values(Values)> body) {
    return b.fold(begin, end, step, sums, [&](Scalar variable, ValueRange carried) {
      position[loop] = variable;
      Values next = body(carried);
      position[loop] = nullptr;
      return next;
    });
  }

  /// A step of a product whose factors have many parts is as long as that many plain ones.
  int64_t countUpdates(const Values &sums) const {
    return std::ssize(sums) * (nest.tile ? std::max<int64_t>(nest.stepInputs / 2, 1) : 1);
  }

  /// Steps [first, end) of the innermost loop, for which the same rows count.
  Values emitInnermost(int64_t loop, int64_t first, Extent end, RowRange rows, Values sums) {
    int64_t updates = machine.updatesPerIteration;
    // LLVM regroups the additions of unrolled steps, and then runs out of registers.
    if (splitsWords(*nest.step, machine, tiling.lanes))
      updates = 1;
    int64_t unroll =
        tiling.reducesLanes ? tiling.columns()
        : nest.narrowTerm
            ? mostNarrowTerms
            : std::clamp<int64_t>(llvm::bit_floor<uint64_t>(updates / countUpdates(sums)), 1, 4);
    auto sameRows = [&](int64_t) { return rows; };
    // The rare small tiles of an open loop are kept short, since they are compiled like the others.
    if (tiling.cuts.isOpen && !tiling.reducesLanes && !nest.narrowTerm &&
        (2 * tile.rows < tiling.rows || tile.columnLimit))
      unroll = 1;
    Extent whole = first + floorDiv(end - first, unroll) * unroll;
    if (whole != first)
      sums = forSteps(loop, b.index(first), b.index(whole), unroll, sums, [&](Values carried) {
        return emitSteps(loop, 0, unroll, sameRows, std::move(carried));
      });
    if (whole == end)
      return sums;
    if (end.isFixed())
      return emitSteps(loop, whole.fixed(), end.fixed(), sameRows, sums);
    int64_t step = tiling.reducesLanes ? tiling.lanes : 1;
    return forSteps(loop, b.index(whole), b.index(end), step, sums, [&](Values carried) {
      llvm::SaveAndRestore limited(stepLimit);
      if (step > 1 && !exactDiv(end - whole, step))
        stepLimit = minimum(b.index(end) - b.scalar(position[loop]), b.index(step));
      return emitSteps(loop, 0, step, sameRows, std::move(carried));
    });
  }

  /// The taps that read no padding, when that depends on where the tile is.
  std::pair<Scalar, Scalar> tapsInside(const Bound &bound) {
    Scalar start = b.scalar(b.addScaled(b.index(bound.start),
                                        bound.outputLoop < 0 ? nullptr : position[bound.outputLoop],
                                        bound.outputStep));
    auto tapsBefore = [&](Extent limit) {
      Scalar distance = maximum(b.index(limit) - start, b.index(0));
      Scalar taps = (distance + (bound.tapStep - 1)).apply<arith::DivUIOp>(b.index(bound.tapStep));
      return minimum(taps, b.index(nest.extents[bound.tapLoop]));
    };
    return {tapsBefore(0), tapsBefore(bound.extent)};
  }

  Values emitLoops(Dims remaining, RowRange rows, Values sums) {
    if (remaining.empty())
      return emitSteps(-1, 0, 1, [&](int64_t) { return rows; }, sums);
    int64_t loop = remaining.consume_front();
    if (Extent open = nest.extents[loop]; !open.isFixed()) {
      if (remaining.empty())
        return emitInnermost(loop, 0, open, rows, sums);
      return forSteps(loop, b.index(0), b.index(open), 1, sums, [&](Values carried) {
        return emitLoops(remaining, rows, std::move(carried));
      });
    }
    int64_t extent = nest.extents[loop].fixed();
    if (const Bound *bound = boundOn(loop); bound && !isStatic(*bound)) {
      auto [begin, end] = tapsInside(*bound);
      return forSteps(loop, begin, end, 1, sums, [&](Values carried) {
        return emitLoops(remaining, rows, std::move(carried));
      });
    }

    auto rowsOf = [&](int64_t step) { return rowsAt(loop, step, rows); };
    if (remaining.empty() && !tiling.reducesLanes && extent * countUpdates(sums) <= unrolledUpdates)
      return emitSteps(loop, 0, extent, rowsOf, sums);
    SmallVector<Run> runs{{0, extent}};
    if (boundOn(loop))
      runs = findRuns(extent,
                      [&](int64_t step) { return Sizes{rowsOf(step).first, rowsOf(step).second}; });
    for (auto [first, count] : runs) {
      RowRange inside = rowsOf(first);
      if (inside.first >= inside.second)
        continue;
      if (remaining.empty())
        sums = emitInnermost(loop, first, first + count, inside, sums);
      else
        sums = forSteps(loop, b.index(first), b.index(first + count), 1, sums, [&](Values carried) {
          return emitLoops(remaining, inside, std::move(carried));
        });
    }
    return sums;
  }

  Value joinLanes(ArrayRef<Value> parts) {
    Scalar sum = b.scalar(parts.front());
    for (Value part : parts.drop_front())
      sum = combine(nest.kind, sum, b.scalar(part));
    for (int64_t half = tiling.lanes / 2; half >= 1; half /= 2) {
      Shape lanes = identityPermutation(2 * half);
      Value low = shuffle(b, sum, sum, Dims(lanes).take_front(half));
      Value high = shuffle(b, sum, sum, Dims(lanes).take_back(half));
      sum = combine(nest.kind, b.scalar(low), b.scalar(high));
    }
    return extractLane(b, sum, 0);
  }

  const TileInstance &tile;
  SmallVector<Value> position;
  int64_t vectors;
  /// In the last vector of an open reduction: how many of its lanes count.
  Value stepLimit;
  /// The reduction loops, outermost first.
  Shape loops;
};

} // namespace

std::pair<int64_t, int64_t> rowsInside(const Bound &bound, int64_t firstRow, int64_t rows,
                                       int64_t tap) {
  int64_t start = bound.start.fixed() + tap * bound.tapStep + firstRow * bound.outputStep;
  auto rowsBefore = [&](int64_t limit) -> int64_t {
    if (bound.outputStep == 0)
      return start < limit ? rows : 0;
    return std::clamp<int64_t>(ceilDiv(limit - start, bound.outputStep), 0, rows);
  };
  return {rowsBefore(0), rowsBefore(bound.extent.fixed())};
}

void emitRegisterTile(const TileContext &context, const TileInstance &tile) {
  TileEmitter(context, tile).emit();
}

} // namespace tcc
