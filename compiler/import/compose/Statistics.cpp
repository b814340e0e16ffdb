#include "compiler/import/compose/Statistics.h"

#include "compiler/import/compose/Math.h"
#include "dialect/Dialect.h"
#include "dialect/NormOps.h"
#include "extents/Text.h"

#include <cmath>

using mlir::Value;

namespace tcc::compose {
namespace {

Extent channelsOf(Value x) {
  require(rankOf(x) >= 2, "an input of shape " + sizesOf(x).format() + " has no channels");
  return extentOf(x, 1);
}

Expr reduce(Reduction kind, Expr x, Dims dims) {
  return {x.builder(), x.builder().reduce(kind, x, dims)};
}

/// PyTorch works in f64 too, so neither a large mean nor the range of the squares matters.
Expr varianceInDoubles(Expr x, Dims dims, double correction) {
  GraphBuilder &g = x.builder();
  require(isFloat(x.dtype()), "a variance needs floating-point values");
  Expr nearly = x - g.mean(x, dims);
  Expr deviation = (nearly - g.mean(nearly, dims)).cast(DType::F64);
  Extent count = sizesOf(x).permuted(dims).count();
  Expr squares = reduce(Reduction::Sum, deviation * deviation, dims);
  return squares / (count.isFixed() ? squares.like(std::max(count.fixed() - correction, 0.0))
                                    : (squares.like(count) - correction).apply<MaximumOp>(0));
}

} // namespace

Shape dimsFrom(int64_t first, int64_t rank) {
  Shape dims;
  for (int64_t dim = first; dim < rank; ++dim)
    dims.push_back(dim);
  return dims;
}

Value variance(GraphBuilder &g, Value x, Dims dims, double correction) {
  return varianceInDoubles({g, x}, dims, correction).cast(dtypeOf(x));
}

Value standardDeviation(GraphBuilder &g, Value x, Dims dims, double correction) {
  return varianceInDoubles({g, x}, dims, correction).apply<SqrtOp>().cast(dtypeOf(x));
}

Value logSumExp(GraphBuilder &g, Value x, Dims dims) {
  Expr largest = reduce(Reduction::Max, {g, x}, dims);
  Expr shift = isInfinite(largest).select(0, largest);
  return reduce(Reduction::Sum, (Expr(g, x) - shift).apply<ExpOp>(), dims).apply<LogOp>() + shift;
}

Value vectorNorm(GraphBuilder &g, Value x, Dims dims, double order) {
  Expr size = order == 2 ? Expr(g, x) : Expr(g, x).apply<AbsOp>();
  if (std::isinf(order))
    return reduce(order > 0 ? Reduction::Max : Reduction::Min, size, dims);
  if (order == 0)
    return reduce(Reduction::Sum, size.differs(0).cast(size.dtype()), dims);
  Expr sum = reduce(Reduction::Sum, power(size, size.like(order)), dims);
  Expr norm = power(sum, size.like(1 / order));
  // At zero the slope is infinite, and PyTorch takes it as none.
  return g.step && order > 0 ? sum.equals(0).select(0, norm) : norm;
}

Value scaleAndShift(GraphBuilder &g, Value x, Value weight, Value bias) {
  if (weight)
    x = g.mul(x, weight);
  return bias ? g.add(x, bias) : x;
}

Value scaleChannels(GraphBuilder &g, Value x, Value weight, Value bias) {
  Extent channels = channelsOf(x);
  Sizes shape = Sizes::repeat(rankOf(x), 1).with(1, channels);
  auto alongChannels = [&](Value vector) { return vector ? g.reshape(vector, shape) : vector; };
  return scaleAndShift(g, x, alongChannels(weight), alongChannels(bias));
}

Value normalize(GraphBuilder &g, Value x, Dims dims, double eps) {
  return g.create<NormalizeOp>(x, dims, eps);
}

Value normalizeGroups(GraphBuilder &g, Value x, int64_t groups, double eps) {
  Extent channels = channelsOf(x);
  require(groups > 0 && assumeEqual(floorMod(channels, groups), 0),
          formatExtent(channels) + " channels cannot form " + llvm::Twine(groups) + " groups");
  // Splitting only the channels is a view in any layout.
  Sizes grouped = sizesOf(x);
  grouped[1] = floorDiv(channels, groups);
  grouped.insert(grouped.begin() + 1, groups);
  return g.reshape(normalize(g, g.reshape(x, grouped), dimsFrom(2, grouped.size()), eps),
                   sizesOf(x));
}

Value normalizeRms(GraphBuilder &g, Value x, Dims dims, double eps) {
  return g.mul(x, rsqrt(Expr(g, g.mean(g.mul(x, x), dims)) + eps));
}

Value batchNorm(GraphBuilder &g, Value x, Value mean, Value variance, Value weight, Value bias,
                double eps) {
  Extent channels = channelsOf(x);
  require(mean && variance, "batch norm needs running statistics outside training");
  if (!weight)
    weight = g.full({channels}, dtypeOf(x), 1);
  if (!bias)
    bias = g.full({channels}, dtypeOf(x), 0);
  return g.create<BatchNormOp>(x, mean, variance, weight, bias, eps);
}

} // namespace tcc::compose
