#include "compiler/import/compose/Indexing.h"

#include "compiler/import/compose/Math.h"

using llvm::Twine;
using mlir::Value;

namespace tcc::compose {
namespace {

Value padDimension(GraphBuilder &g, Value x, PadMode mode, int64_t dim, int64_t low, int64_t high) {
  int64_t extent = shapeOf(x)[dim];
  require(extent > 0, "an empty dimension has no elements to pad with");
  require(low > -maxElements && high > -maxElements && low < maxElements && high < maxElements &&
              extent + low + high >= 0,
          "a dimension of " + Twine(extent) + " cannot be padded by " + Twine(low) + " and " +
              Twine(high));
  Expr position = Expr(g, g.iota(extent + low + high)) - low;
  if (mode == PadMode::Replicate || extent == 1)
    return g.take(x, dim, clamp(position, 0, extent - 1));
  if (mode == PadMode::Circular)
    return g.take(x, dim, floorRemainder(position, position.like(extent)));
  Expr period = position.like(2 * (extent - 1));
  Expr phase = floorRemainder(position, period);
  return g.take(x, dim, phase.apply<MinimumOp>(period - phase));
}

/// Puts in a dimension of `count` copies at `place`, and merges it with its neighbour `dim`.
Value repeatAlong(GraphBuilder &g, Value x, int64_t dim, int64_t place, int64_t count) {
  if (count == 1)
    return x;
  Shape shape(shapeOf(x)), repeated = shape;
  repeated.insert(repeated.begin() + place, count);
  checkShape(repeated);
  shape[dim] *= count;
  return g.reshape(g.broadcast(g.unsqueeze(x, place), repeated), shape);
}

} // namespace

Value checkedIndices(GraphBuilder &g, Value indices, int64_t extent, bool fromEnd) {
  require(isInteger(dtypeOf(indices)),
          "indices must be integers, not " + Twine(dtypeName(dtypeOf(indices))));
  Expr index = Expr(g, indices).cast(DType::I64);
  g.checkAtRunTime((index < (fromEnd ? -extent : 0)) | (index >= extent),
                   ("an index is out of range for a dimension of size " + Twine(extent)).str());
  return fromEnd ? (index < 0).select(index + extent, index) : index;
}

Value gatherElements(GraphBuilder &g, Value x, int64_t dim, Value indices) {
  Dims shape = shapeOf(indices);
  require(shape.size() == rankOf(x) && dim < rankOf(x), "indices of shape " + formatShape(shape) +
                                                            " do not fit a tensor of shape " +
                                                            formatShape(shapeOf(x)));
  Shape dims = identityPermutation(shape.size());
  for (int64_t other : dims)
    if (other != dim && shape[other] != shapeOf(x)[other])
      x = g.slice(x, other, 0, shape[other]);
  dims[dim] = -1;
  return g.gather(x, {indices}, dims, shape);
}

Value pythonSlice(GraphBuilder &g, Value x, int64_t dim, int64_t start, int64_t end, int64_t step) {
  require(dim < rankOf(x), "a scalar cannot be sliced");
  require(step != 0, "the step of a slice cannot be zero");
  int64_t extent = shapeOf(x)[dim], lowest = step < 0 ? -1 : 0;
  auto place = [&](int64_t index) {
    return std::clamp(index < 0 ? index + extent : index, lowest, extent + lowest);
  };
  int64_t distance = step > 0 ? place(end) - place(start) : place(start) - place(end);
  if (distance <= 0)
    return g.slice(x, dim, 0, 0);
  int64_t stride = std::abs(std::clamp(step, -extent, extent)), size = ceilDiv(distance, stride);
  if (step > 0)
    return g.slice(x, dim, place(start), size, stride);
  return g.flip(g.slice(x, dim, place(start) - (size - 1) * stride, size, stride), dim);
}

Value padFromSelf(GraphBuilder &g, Value x, PadMode mode, Dims low, Dims high) {
  require(low.size() == rankOf(x) && high.size() == rankOf(x),
          "the padding does not fit a tensor of shape " + formatShape(shapeOf(x)));
  for (int64_t dim = 0; dim < low.size(); ++dim)
    if (low[dim] != 0 || high[dim] != 0)
      x = padDimension(g, x, mode, dim, low[dim], high[dim]);
  return x;
}

Value tile(GraphBuilder &g, Value x, Dims repeats) {
  require(repeats.size() == rankOf(x),
          "the repeats do not fit a tensor of shape " + formatShape(shapeOf(x)));
  for (auto [dim, count] : llvm::enumerate(repeats))
    x = repeatAlong(g, x, dim, dim, count);
  return x;
}

Value repeatEach(GraphBuilder &g, Value x, int64_t dim, int64_t count) {
  return repeatAlong(g, x, dim, dim + 1, count);
}

Value triangle(GraphBuilder &g, Value x, bool upper, int64_t diagonal) {
  require(rankOf(x) >= 2, "only a matrix has a triangle");
  Dims matrix = shapeOf(x).take_back(2);
  Expr offset = Expr(g, g.iota(matrix[1], 1, 2)) - g.iota(matrix[0], 0, 2);
  diagonal = std::clamp(diagonal, -maxElements, maxElements);
  return (upper ? offset >= diagonal : offset <= diagonal).select(x, 0);
}

} // namespace tcc::compose
