#include "compiler/import/compose/Sort.h"

#include "compiler/import/compose/Control.h"
#include "compiler/import/compose/Indexing.h"
#include "dialect/IrregularOps.h"
#include "extents/Text.h"

namespace tcc::compose {
namespace {

using mlir::Value;

/// Up to here, comparing with every bound is faster than halving.
constexpr int64_t fewBounds = 32;

} // namespace

Sorted topK(GraphBuilder &g, Value x, int64_t dim, Extent k, bool largest) {
  Extent extent = extentOf(x, dim);
  require(assumeAtMost(0, k) && assumeAtMost(k, extent), "there are no " + formatExtent(k) +
                                                             " values in a dimension of size " +
                                                             formatExtent(extent));
  if (Sizes shape = sizesOf(x).with(dim, k); shape.count() == 0)
    return {g.slice(x, dim, 0, k), g.fullInt(shape, DType::I64, 0)};
  int64_t last = rankOf(x) - 1;
  Value indices = g.swapDims(g.create<SortOp>(g.swapDims(x, dim, last), k, largest), dim, last);
  return {gatherElements(g, x, dim, indices), indices};
}

Value searchSorted(GraphBuilder &g, Value bounds, Value values, bool right) {
  int64_t last = rankOf(bounds) - 1, rank = rankOf(values);
  require(last == 0 || (last > 0 && last + 1 == rank &&
                        assumeEqual(sizesOf(bounds).dropBack(), sizesOf(values).dropBack())),
          "boundaries of " + sizesOf(bounds).format() + " do not fit values of " +
              sizesOf(values).format());
  auto follows = [&](Expr x, Value bound) { return right ? ~(x < bound) : ~(x <= bound); };
  Extent count = extentOf(bounds, last);
  if (count.most() <= fewBounds) {
    Expr before =
        follows({g, g.unsqueeze(values, rank)}, last ? g.unsqueeze(bounds, last) : bounds);
    return g.squeeze(g.reduce(Reduction::Sum, before.cast(DType::I64), rank), rank);
  }

  if (count.least() == 0)
    bounds = g.pad(bounds, g.scalar(bounds, 0), Sizes::repeat(last + 1, 0),
                   Sizes::repeat(last + 1, 0).with(last, 1));
  // The answer lies from `low` to `low + span`.
  auto halve = [&](Expr, const Values &carried) {
    Expr low(g, carried[0]), span(g, carried[1]), half = (span + 1) / 2, probe = low + (half - 1);
    Value bound = last ? gatherElements(g, bounds, last, probe) : g.take(bounds, 0, probe);
    return LoopState{span > half,
                     {follows({g, values}, bound).select(low + half, low), span - half}};
  };
  Expr span(g, g.extent(count));
  return repeat(g, {}, {span > 0, {g.fullInt(sizesOf(values), DType::I64, 0), span}}, halve,
                /*isCounted=*/true)
      .carried[0];
}

} // namespace tcc::compose
