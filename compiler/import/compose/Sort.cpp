#include "compiler/import/compose/Sort.h"

#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"
#include "runtime/support/Error.h"

#include <cmath>

namespace tcc::compose {
namespace {

using mlir::Value;

/// Each round of selection adds kernels, so it must save much to pay.
constexpr int64_t maxSelectionRounds = 64;
constexpr int64_t minExtentPerRound = 16;

/// Picks the best of the remaining values, `k` times over.
Value selectInRounds(TensorBuilder &b, Value x, int64_t dim, int64_t k, bool largest) {
  int64_t extent = extentOf(x, dim).fixed();
  Reduction better = largest ? Reduction::Max : Reduction::Min;
  Reduction worse = largest ? Reduction::Min : Reduction::Max;
  Value position = b.iota(extent, dim, rankOf(x));
  Value never = b.scalar(position, 2 * extent), nanRank, nan;
  if (isFloat(dtypeOf(x))) {
    nan = b.isNan(x);
    nanRank = b.add(position, largest ? -extent : extent);
    x = b.where(nan, b.scalar(x, largest ? -HUGE_VAL : HUGE_VAL), x);
  }
  Value worst = b.reduce(worse, x, dim);

  llvm::SmallVector<Value> picks;
  Value taken = b.fullInt({}, DType::Bool, 0);
  while (picks.size() < k) {
    Value best = b.reduce(better, b.where(taken, worst, x), dim);
    Value rank = b.where(b.compare(Comparison::Eq, x, best), position, never);
    if (nan)
      rank = b.where(nan, nanRank, rank);
    Value first = b.reduce(Reduction::Min, b.where(taken, never, rank), dim);
    picks.push_back(b.create<RemOp>(b.add(first, extent), b.scalar(first, extent)));
    taken = b.create<OrOp>(taken, b.compare(Comparison::Eq, position, picks.back()));
  }
  return b.concat(picks, dim);
}

/// Finds each value's place by counting the values that precede it.
Value selectByCounting(TensorBuilder &b, Value x, int64_t dim, int64_t k, bool largest) {
  int64_t extent = extentOf(x, dim).fixed(), rank = rankOf(x) + 1, across = dim + 1;
  DType counter = extent <= INT32_MAX ? DType::I32 : DType::I64;
  auto positions = [&](int64_t count, int64_t along) {
    return b.cast(b.iota(count, along, rank), counter);
  };
  auto exceeds = [&](Value p, Value q) {
    Value greater = b.compare(Comparison::Gt, p, q);
    if (!isFloat(dtypeOf(x)))
      return greater;
    return b.create<OrOp>(greater, b.create<AndOp>(b.isNan(p), b.compare(Comparison::Eq, q, q)));
  };

  Value self = b.unsqueeze(x, across), other = b.unsqueeze(x, dim);
  Value otherWins = largest ? exceeds(other, self) : exceeds(self, other);
  Value selfWins = largest ? exceeds(self, other) : exceeds(other, self);
  Value otherPosition = positions(extent, across);
  Value earlier = b.compare(Comparison::Lt, otherPosition, positions(extent, dim));
  Value precedes = b.where(selfWins, b.scalar(earlier, 0), b.create<OrOp>(otherWins, earlier));
  Value place = b.reduce(Reduction::Sum, b.cast(precedes, counter), across);

  Value here = b.compare(Comparison::Eq, b.swapDims(place, dim, across), positions(k, dim));
  Value found = b.where(here, otherPosition, b.scalar(otherPosition, 0));
  return b.cast(b.squeeze(b.reduce(Reduction::Sum, found, across), across), DType::I64);
}

} // namespace

Sorted topK(TensorBuilder &b, Value x, int64_t dim, int64_t k, bool largest) {
  int64_t extent = extentOf(x, dim).fixed();
  if (k < 0 || k > extent)
    throw Error("cannot take " + std::to_string(k) + " of " + std::to_string(extent) + " values");
  Sizes shape = sizesOf(x);
  Shape dims = identityPermutation(rankOf(x));
  shape[dim] = k;
  dims[dim] = -1;
  if (shape.count() == 0)
    return {b.slice(x, dim, 0, k), b.fullInt(shape, DType::I64, 0)};

  bool few = k <= maxSelectionRounds && k * minExtentPerRound <= extent;
  Value indices = (few ? selectInRounds : selectByCounting)(b, x, dim, k, largest);
  return {b.gather(x, indices, dims, shape), indices};
}

} // namespace tcc::compose
