#include "compiler/import/compose/Detection.h"

#include "compiler/import/compose/Control.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Selection.h"
#include "compiler/import/compose/Sort.h"
#include "dialect/IrregularOps.h"

#include <cmath>

namespace tcc::compose {
namespace {

using mlir::Value;

/// Far beyond any image, so that a damaged box cannot make a call endless.
constexpr int64_t mostSamplesPerSide = 1024;

/// The rows or the columns of all regions. Tensors have the dimensions [region, row, column,
/// channel].
class RegionAxis {
public:
  struct Tap {
    Expr index, weight;
  };

  RegionAxis(Expr low, Expr high, int64_t dim, int64_t cells, Extent extent,
             const RegionSampling &how)
      : extent(extent), first(low), cell(low), samples(low.like(how.ratio)) {
    GraphBuilder &g = low.builder();
    Expr start = low * how.scale - (how.isAligned ? 0.5 : 0);
    Expr size = high * how.scale - (how.isAligned ? 0.5 : 0) - start;
    cell = (how.isAligned ? size : size.apply<MaximumOp>(1)) / cells;
    first = start + cell * g.cast(g.iota(cells, dim, 4), low.dtype());
    if (how.ratio > 0)
      return;
    samples = cell.apply<CeilOp>().apply<MaximumOp>(0);
    g.checkAtRunTime(~(samples <= mostSamplesPerSide), "a region is too large, or is not a number");
  }

  Expr mostSamples() const {
    GraphBuilder &g = samples.builder();
    Value most =
        g.reduce(Reduction::Max, samples.cast(DType::I64), identityPermutation(rankOf(samples)));
    return Expr(g, g.reshape(most, {})).apply<MaximumOp>(1);
  }
  Expr has(Expr sample) const { return sample.cast(samples.dtype()) < samples; }

  std::array<Tap, 2> taps(Expr sample) const {
    Expr position = first + (sample.cast(first.dtype()) + 0.5) * cell / samples;
    Expr counts = (position >= -1) & (position <= extent) & has(sample);
    position = counts.select(clamp(position, 0, extent - 1), 0);
    Expr low = position.apply<FloorOp>(), part = position - low, index = low.cast(DType::I64);
    return {{{index, counts.select(part.like(1) - part, 0)},
             {(index + 1).apply<MinimumOp>(extent - 1), part}}};
  }

  Extent extent;
  Expr first, cell, samples;
};

} // namespace

Values suppressBoxes(GraphBuilder &g, Value corners, Value scores, Value mostOverlap,
                     Value leastScore, Value mostKept) {
  require(rankOf(corners) == 3 && rankOf(scores) == 3 &&
              assumeEqual(sizesOf(corners), {extentOf(scores, 0), extentOf(scores, 2), 4}),
          "boxes of " + sizesOf(corners).format() + " do not fit scores of " +
              sizesOf(scores).format());
  Sizes shape = sizesOf(scores);
  Expr keys(g, scores);
  if (leastScore && !isEmpty(scores)) {
    // Few boxes pass, and only they need sorting.
    Expr passes = keys > leastScore;
    Value most =
        g.reduce(Reduction::Max, g.reduce(Reduction::Sum, passes.cast(DType::I32), 2), {0, 1});
    shape[2] = g.measure(g.create<ReluOp>(most), shape[2], ceilDiv(shape[2], 8));
    keys = passes.select(keys, -HUGE_VAL);
  }
  Sorted best = topK(g, keys, 2, shape[2], /*largest=*/true);
  Value ordered = g.gather(corners, g.unsqueeze(best.indices, 2), {0, -1, 2},
                           {shape[0], shape[1], 4, shape[2]});
  Value eligible = leastScore ? Expr(g, best.values) > leastScore : g.full(shape, DType::Bool, 1);
  Extent groups = shape[0] * shape[1];
  Value kept = isEmpty(eligible) ? eligible
                                 : g.create<SuppressOp>(g.reshape(ordered, {groups, 4, shape[2]}),
                                                        g.reshape(eligible, {groups, shape[2]}),
                                                        mostOverlap, mostKept);
  Value positions = findNonzero(g, kept);
  Values found = coordinatesOf(g, positions, shape);
  found[2] = g.take(g.reshape(best.indices, shape.count()), 0, positions);
  return found;
}

Value alignRegions(GraphBuilder &g, Value x, Value regions, Value images,
                   const RegionSampling &how) {
  require(rankOf(x) == 4 && rankOf(images) == 1 &&
              assumeEqual(sizesOf(regions), {extentOf(images, 0), 4}),
          "regions of " + sizesOf(regions).format() + " do not fit an input of " +
              sizesOf(x).format());
  require(how.height > 0 && how.width > 0 && how.ratio <= mostSamplesPerSide,
          "the size of the result or the sampling ratio is out of range");
  Sizes in = sizesOf(x), shape = {extentOf(images, 0), how.height, how.width, in[1]};
  checkShape(shape);
  auto side = [&](int64_t i) { return Expr(g, g.alongDim(g.slice(regions, 1, i, 1), 0, 4)); };
  RegionAxis rows(side(1), side(3), 1, how.height, in[2], how),
      columns(side(0), side(2), 2, how.width, in[3], how);
  Expr image(g, g.alongDim(checkedIndices(g, images, in[0], /*fromEnd=*/false), 0, 4));
  // Each tap then reads all the channels of a pixel as one run.
  Value pixels = g.reshape(g.transpose(x, {0, 2, 3, 1}), {in[0] * in[2] * in[3], in[1]});

  Expr perRow = columns.mostSamples();
  auto addSample = [&](Expr round, const Values &carried) {
    Expr row = round / perRow, column = round.apply<RemOp>(perRow), total(g, carried[0]);
    for (auto [y, above] : rows.taps(row))
      for (auto [at, beside] : columns.taps(column)) {
        Expr term = above * beside *
                    g.gather(pixels, Value((image * in[2] + y) * in[3] + at), {-1, 3}, shape);
        total =
            how.takesMaximum
                ? (rows.has(row) & columns.has(column)).select(total.apply<MaximumOp>(term), total)
                : total + term;
      }
    return LoopState{{}, {total}};
  };
  Expr count = rows.samples * columns.samples;
  LoopState start{{}, {g.full(shape, dtypeOf(x), how.takesMaximum ? -HUGE_VAL : 0)}};
  Expr total(
      g, repeat(g, rows.mostSamples() * perRow, start, addSample, /*isCounted=*/true).carried[0]);
  return g.transpose(how.takesMaximum ? (count > 0).select(total, 0)
                                      : total / count.apply<MaximumOp>(1),
                     {0, 3, 1, 2});
}

} // namespace tcc::compose
