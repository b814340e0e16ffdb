#include "compiler/import/compose/Selection.h"

#include "compiler/import/compose/Control.h"
#include "compiler/import/compose/Sort.h"
#include "dialect/ReduceOps.h"

namespace tcc::compose {
namespace {

using mlir::Value;

Expr runningSum(Expr x) {
  return {x.builder(), x.builder().create<ScanOp>(Value(x), Reduction::Sum, 0)};
}

Value zeros(GraphBuilder &g, Extent count) { return g.fullInt(count, DType::I64, 0); }

/// Sorts by each column in turn, from the last, which keeps the order of rows that tie.
Value sortRows(GraphBuilder &g, Value rows) {
  Extent count = extentOf(rows, 0), width = extentOf(rows, 1);
  auto byColumn = [&](Expr round, const Values &order) {
    Value keys = g.take(rowAt(g, rows, 1, round.like(width - 1) - round), 0, order[0]);
    return LoopState{{}, {g.take(order[0], 0, topK(g, keys, 0, count, /*largest=*/false).indices)}};
  };
  return repeat(g, g.extent(width), {{}, {g.iota(count)}}, byColumn).carried[0];
}

} // namespace

Value findNonzero(GraphBuilder &g, Value x) {
  Extent all = sizesOf(x).count();
  Expr isSet(g, g.reshape(g.cast(x, DType::Bool), all));
  Expr ones = isSet.cast(all.most() <= INT32_MAX ? DType::I32 : DType::I64);
  Extent count = g.measure(g.reduce(Reduction::Sum, ones, 0), all, all - floorDiv(all, 4));
  return g.scatter(zeros(g, count), 0, isSet.select(runningSum(ones) - 1, -1).cast(DType::I64),
                   g.iota(all));
}

Values coordinatesOf(GraphBuilder &g, Value positions, const Sizes &shape) {
  Values coordinates(shape.size());
  Expr rest(g, positions);
  for (size_t dim = shape.size(); dim-- > 0;) {
    Extent extent = larger(shape[dim], 1);
    coordinates[dim] = dim == 0 ? rest : rest.apply<RemOp>(extent);
    rest = rest / extent;
  }
  return coordinates;
}

Value repeatedPositions(GraphBuilder &g, Value counts, std::optional<Extent> total) {
  Extent length = sizesOf(counts).count();
  Expr each(g, g.reshape(g.cast(counts, DType::I64), length));
  g.checkAtRunTime((each < 0) | (each > maxElements),
                   "the number of repeats is negative or too large");
  Expr sum(g, g.reduce(Reduction::Sum, each, 0));
  if (total)
    g.checkAtRunTime(sum.differs(*total), "the numbers of repeats do not add up to output_size");
  Extent count = total ? *total : g.measure(sum, maxElements, 2 * length);
  // The position goes up by one wherever a run ends.
  return runningSum({g, g.scatter(zeros(g, count), 0, runningSum(each),
                                  g.fullInt(length, DType::I64, 1), Reduction::Sum)});
}

Groups groupEqual(GraphBuilder &g, Value x, int64_t dim, GroupOrder order) {
  Extent length = extentOf(x, dim);
  Shape permutation = identityPermutation(rankOf(x));
  std::rotate(permutation.begin(), permutation.begin() + dim, permutation.begin() + dim + 1);
  Value rows = g.reshape(g.transpose(x, permutation), {length, sizesOf(x).with(dim, 1).count()});
  Expr steps(g, g.iota(length));
  Value places = order == GroupOrder::Runs ? steps : sortRows(g, rows);
  Value sorted = g.take(rows, 0, places);
  Expr differs = Expr(g, sorted).differs(g.take(sorted, 0, (steps - 1).apply<ReluOp>()));
  Expr isFirst = steps.equals(0) | g.squeeze(g.reduce(Reduction::Max, differs, 1), 1);

  Value firsts = g.take(places, 0, findNonzero(g, isFirst));
  Extent count = extentOf(firsts, 0);
  Value groups = runningSum(isFirst.cast(DType::I64)) - 1;
  if (order == GroupOrder::FirstSeen) {
    Sorted seen = topK(g, firsts, 0, count, /*largest=*/false);
    firsts = seen.values;
    groups = g.take(g.scatter(zeros(g, count), 0, seen.indices, g.iota(count)), 0, groups);
  }
  return {firsts,
          g.scatter(zeros(g, count), 0, groups, g.fullInt(length, DType::I64, 1), Reduction::Sum),
          g.scatter(zeros(g, length), 0, places, groups)};
}

} // namespace tcc::compose
