#include "compiler/import/compose/Indexing.h"

#include "compiler/import/compose/Math.h"
#include "extents/Text.h"

using llvm::Twine;
using mlir::Value;

namespace tcc::compose {
namespace {

Value padDimension(GraphBuilder &g, Value x, PadMode mode, int64_t dim, Extent low, Extent high) {
  Extent extent = extentOf(x, dim);
  require(assumeAtMost(1, extent), "an empty dimension has no elements to pad with");
  auto isModest = [](Extent x) { return x.typical() > -maxElements && x.typical() < maxElements; };
  require(isModest(low) && isModest(high) && assumeAtMost(0, extent + low + high),
          "a dimension of " + formatExtent(extent) + " cannot be padded by " + formatExtent(low) +
              " and " + formatExtent(high));
  Expr position = Expr(g, g.iota(extent + low + high)) - low;
  if (mode == PadMode::Replicate || extent == 1)
    return g.take(x, dim, clamp(position, 0, extent - 1));
  if (mode == PadMode::Circular)
    return g.take(x, dim, floorRemainder(position, position.like(extent)));
  Expr period = position.like(larger(2 * (extent - 1), 1));
  Expr phase = floorRemainder(position, period);
  return g.take(x, dim, phase.apply<MinimumOp>(period - phase));
}

/// Puts in a dimension of `count` copies at `place`, and merges it with its neighbour `dim`.
Value repeatAlong(GraphBuilder &g, Value x, int64_t dim, int64_t place, Extent count) {
  if (count == 1)
    return x;
  Sizes shape = sizesOf(x), repeated = shape;
  repeated.insert(repeated.begin() + place, count);
  checkShape(repeated);
  shape[dim] *= count;
  return g.reshape(g.broadcast(g.unsqueeze(x, place), repeated), shape);
}

} // namespace

Value checkedIndices(GraphBuilder &g, Value indices, Extent extent, bool fromEnd) {
  require(isInteger(dtypeOf(indices)),
          "indices must be integers, not " + Twine(dtypeName(dtypeOf(indices))));
  Expr index = Expr(g, indices).cast(DType::I64);
  g.checkAtRunTime((index < (fromEnd ? -extent : 0)) | (index >= extent),
                   "an index is out of range for a dimension of size " + formatExtent(extent));
  return fromEnd ? (index < 0).select(index + extent, index) : index;
}

Value gatherElements(GraphBuilder &g, Value x, int64_t dim, Value indices) {
  Sizes shape = sizesOf(indices);
  require(shape.size() == rankOf(x) && dim < rankOf(x), "indices of shape " + shape.format() +
                                                            " do not fit a tensor of shape " +
                                                            sizesOf(x).format());
  Shape dims = identityPermutation(shape.size());
  for (int64_t other : dims)
    if (other != dim && shape[other] != extentOf(x, other))
      x = g.slice(x, other, 0, shape[other]);
  dims[dim] = -1;
  return g.gather(x, {indices}, dims, shape);
}

std::optional<Sizes> inferExtent(const Sizes &shape, size_t dim, Extent count) {
  Extent known = shape.with(dim, 1).count(), missing = floorDiv(count, known);
  if (!assumeAtMost(1, known) || !assumeEqual(missing * known, count))
    return std::nullopt;
  return shape.with(dim, missing);
}

Sizes evenParts(Extent extent, Extent size) {
  require(assumeAtMost(1, size), "the size of the parts must be positive");
  int64_t count = ceilDiv(extent, size).typical();
  require(count <= maxParts && assumeEqual(ceilDiv(extent, size), count),
          "a tensor cannot be split into " + Twine(count) + " parts");
  Sizes sizes = Sizes::repeat(count, size);
  return count == 0 ? sizes : sizes.with(count - 1, extent - size * (count - 1));
}

Extent placeInSlice(Extent index, Extent extent, int64_t lowest) {
  // No extent is that large, and the formulas must not overflow.
  if (index.isFixed() && (index.fixed() >= maxElements || index.fixed() < -maxElements))
    return index.fixed() < 0 ? lowest : extent + lowest;
  if (decideAtMost(0, index))
    return smaller(index, extent + lowest);
  return larger(index + extent, lowest);
}

Value pythonSlice(GraphBuilder &g, Value x, int64_t dim, Extent start, Extent end, int64_t step) {
  require(dim < rankOf(x), "a scalar cannot be sliced");
  require(step != 0, "the step of a slice cannot be zero");
  Extent extent = extentOf(x, dim);
  int64_t lowest = step < 0 ? -1 : 0;
  start = placeInSlice(start, extent, lowest);
  end = placeInSlice(end, extent, lowest);
  Extent distance = larger(step > 0 ? end - start : start - end, 0);
  if (distance == 0)
    return g.slice(x, dim, 0, 0);
  int64_t stride = std::abs(std::clamp(step, -extent.most(), extent.most()));
  Extent size = ceilDiv(distance, stride);
  if (step > 0)
    return g.slice(x, dim, start, size, stride);
  return g.flip(g.slice(x, dim, larger(start - (size - 1) * stride, 0), size, stride), dim);
}

Value padFromSelf(GraphBuilder &g, Value x, PadMode mode, const Sizes &low, const Sizes &high) {
  require(low.size() == rankOf(x) && high.size() == rankOf(x),
          "the padding does not fit a tensor of shape " + sizesOf(x).format());
  for (int64_t dim = 0; dim < low.size(); ++dim)
    if (low[dim] != 0 || high[dim] != 0)
      x = padDimension(g, x, mode, dim, low[dim], high[dim]);
  return x;
}

Value tile(GraphBuilder &g, Value x, const Sizes &repeats) {
  require(repeats.size() == rankOf(x),
          "the repeats do not fit a tensor of shape " + sizesOf(x).format());
  for (auto [dim, count] : llvm::enumerate(repeats))
    x = repeatAlong(g, x, dim, dim, count);
  return x;
}

Value repeatEach(GraphBuilder &g, Value x, int64_t dim, Extent count) {
  return repeatAlong(g, x, dim, dim + 1, count);
}

Value triangle(GraphBuilder &g, Value x, bool upper, Extent diagonal) {
  require(rankOf(x) >= 2, "only a matrix has a triangle");
  Sizes matrix = sizesOf(x).takeBack(2);
  Expr offset = Expr(g, g.iota(matrix[1], 1, 2)) - g.iota(matrix[0], 0, 2);
  if (diagonal.isFixed())
    diagonal = std::clamp(diagonal.fixed(), -maxElements, maxElements);
  return (upper ? offset >= diagonal : offset <= diagonal).select(x, 0);
}

} // namespace tcc::compose
