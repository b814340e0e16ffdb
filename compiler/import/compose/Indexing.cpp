#include "compiler/import/compose/Indexing.h"

#include "compiler/import/compose/Math.h"
#include "dialect/ShapeOps.h"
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

Value checkedIndices(GraphBuilder &g, Value indices, Extent extent, bool fromEnd,
                     const std::string &problem) {
  require(isInteger(dtypeOf(indices)),
          "indices must be integers, not " + Twine(dtypeName(dtypeOf(indices))));
  Expr index = Expr(g, withoutRepeats(g, indices)).cast(DType::I64);
  g.checkAtRunTime((index < (fromEnd ? -extent : 0)) | (index >= extent),
                   problem.empty()
                       ? "an index is out of range for a dimension of size " + formatExtent(extent)
                       : problem);
  return g.broadcast(fromEnd ? (index < 0).select(index + extent, index) : index, sizesOf(indices));
}

Value withoutRepeats(GraphBuilder &g, Value x) {
  auto repeated = x.getDefiningOp<BroadcastOp>();
  if (!repeated || isEmpty(x))
    return x;
  Value source = withoutRepeats(g, repeated.getInput());
  return g.reshape(source,
                   Sizes::repeat(rankOf(x) - rankOf(source), 1).followedBy(sizesOf(source)));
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
  auto hasEitherSign = [&](Extent index) {
    return g.dependsOnData(index) && index.least() < 0 && index.most() >= 0;
  };
  if (hasEitherSign(start) || hasEitherSign(end))
    return sliceByData(g, x, dim, g.extent(start), g.extent(end), g.extent(step));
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

Value placeInSlice(GraphBuilder &g, Value index, Extent extent, Value lowest) {
  Expr given(g, g.reshape(g.cast(index, DType::I64), {}));
  return (given < 0)
      .select(given + extent, given)
      .apply<MaximumOp>(lowest)
      .apply<MinimumOp>(g.add(lowest, g.extent(extent)));
}

Value sliceByData(GraphBuilder &g, Value x, int64_t dim, Value start, Value end, Value step) {
  Extent extent = extentOf(x, dim);
  Expr stride = clamp({g, g.reshape(g.cast(step, DType::I64), {})}, -maxElements, maxElements);
  g.checkAtRunTime(stride.equals(0), "the step of a slice cannot be zero");
  Expr lowest = (stride < 0).select(stride.like(-1), 0), length = stride.apply<AbsOp>();
  Expr first(g, placeInSlice(g, start, extent, lowest)),
      last(g, placeInSlice(g, end, extent, lowest));
  Expr distance = (stride < 0).select(first - last, last - first).apply<ReluOp>();
  Extent size = g.measure((distance + length - 1) / length, extent, ceilDiv(extent, 2));
  if (g.tryEvaluateExtents(stride) == Sizes(1) && g.tryEvaluateExtents(first) == Sizes(0))
    return g.slice(x, dim, 0, size);
  return g.take(x, dim, stride * g.iota(size) + first);
}

Sizes measureSigned(GraphBuilder &g, Value x) {
  if (std::optional<Sizes> known = g.tryEvaluateExtents(x))
    return *known;
  require(countOf(x) <= 2 * maxRank, "too many sizes depend on the data");
  Sizes values;
  if (auto joined = x.getDefiningOp<ConcatOp>(); joined && rankOf(x) == 1) {
    for (Value part : joined->getOperands())
      values.append(measureSigned(g, part));
    return values;
  }
  for (int64_t i = 0; i < countOf(x); ++i) {
    Expr value(g, g.slice(g.reshape(x, countOf(x)), 0, i, 1));
    Extent above = g.measure(value.apply<ReluOp>(), maxElements, 2);
    values.push_back(above - g.measure((-value).apply<ReluOp>(), maxElements, 0));
  }
  return values;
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
  return triangle(g, x, upper,
                  g.extent(diagonal.isFixed()
                               ? std::clamp(diagonal.fixed(), -maxElements, maxElements)
                               : diagonal));
}

Value triangle(GraphBuilder &g, Value x, bool upper, Value diagonal) {
  require(rankOf(x) >= 2, "only a matrix has a triangle");
  Sizes matrix = sizesOf(x).takeBack(2);
  Expr offset = Expr(g, g.iota(matrix[1], 1, 2)) - g.iota(matrix[0], 0, 2);
  return (upper ? offset >= diagonal : offset <= diagonal).select(x, 0);
}

} // namespace tcc::compose
