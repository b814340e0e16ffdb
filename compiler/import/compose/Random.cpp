#include "compiler/import/compose/Random.h"

#include "compiler/import/compose/Sort.h"
#include "dialect/ReduceOps.h"

#include <cmath>
#include <numbers>

namespace tcc::compose {
namespace {

using mlir::Value;

Expr lowBits(Expr x, int bits) {
  return x & x.builder().fullInt({}, DType::I64, llvm::maxUIntN(bits));
}

} // namespace

Expr randomBits(GraphBuilder &g, const Sizes &shape) {
  checkShape(shape);
  return lowBits({g, g.create<HashOp>(g.randomKey(), g.reshape(g.iota(shape.count()), shape))}, 63);
}

Expr randomUniform(GraphBuilder &g, const Sizes &shape, DType dtype) {
  require(isFloat(dtype), "random numbers of this kind must be floats");
  int bits = dtype == DType::F64 ? 53 : dtype == DType::F32 ? 24 : dtype == DType::F16 ? 11 : 8;
  Expr whole = lowBits(randomBits(g, shape), bits).cast(bits < 32 ? DType::I32 : DType::I64);
  return whole.cast(computeType(dtype)) * std::ldexp(1, -bits);
}

Expr randomExponential(GraphBuilder &g, const Sizes &shape, DType dtype) {
  Expr uniform = randomUniform(g, shape, computeType(dtype));
  return -(uniform.like(1) - uniform).apply<LogOp>();
}

/// By Box and Muller's transform.
Expr randomNormal(GraphBuilder &g, const Sizes &shape, DType dtype) {
  Expr radius = (randomExponential(g, shape, dtype) * 2).apply<SqrtOp>();
  return radius * (randomUniform(g, shape, radius.dtype()) * (2 * std::numbers::pi)).apply<CosOp>();
}

Expr randomFlags(Expr probabilities) {
  GraphBuilder &g = probabilities.builder();
  g.checkAtRunTime(~((probabilities >= 0) & (probabilities <= 1)),
                   "a probability is not between 0 and 1");
  return randomUniform(g, sizesOf(probabilities), probabilities.dtype()) < probabilities;
}

Value drawPositions(Expr weights, Extent count, bool withReplacement) {
  GraphBuilder &g = weights.builder();
  int64_t last = rankOf(weights) - 1;
  require(last >= 0 && assumeAtMost(1, extentOf(weights, last)), "there is nothing to draw from");
  g.checkAtRunTime(~((weights >= 0) & (weights < HUGE_VAL)),
                   "a probability is negative, infinite or not a number");
  g.checkAtRunTime(Expr(g, g.reduce(Reduction::Max, weights, last)) <= 0,
                   "the probabilities add up to zero");
  // The first arrivals of a race in which each runs at its own rate.
  if (!withReplacement) {
    Expr times = randomExponential(g, sizesOf(weights), weights.dtype());
    return topK(g, (weights > 0).select(weights / times, 0), last, count, /*largest=*/true).indices;
  }
  Value sums = g.create<ScanOp>(Value(weights.cast(DType::F64)), Reduction::Sum, last);
  Expr places = randomUniform(g, sizesOf(weights).with(last, count), DType::F64) *
                g.slice(sums, last, extentOf(sums, last) - 1, 1);
  return searchSorted(g, sums, places, /*right=*/true);
}

} // namespace tcc::compose
