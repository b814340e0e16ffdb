#include "compiler/import/compose/Resize.h"

#include "dialect/Dialect.h"
#include "runtime/support/Error.h"

#include <cmath>

namespace tcc::compose {
namespace {

using mlir::Value;

constexpr int64_t maxTableSize = int64_t{1} << 24;
/// Up to here, the taps are terms of one elementwise formula; beyond, a reduction.
constexpr int64_t maxUnrolledTaps = 4;

void checkTableSize(double entries) {
  if (!(entries <= maxTableSize))
    throw Error("the resized extent, or its filter, is too large");
}

/// Far enough outside any input to be clamped, yet safe to convert to an integer.
double sourceOf(const ResizedAxis &axis, int64_t position) {
  double source = axis.source(position);
  if (std::isnan(source))
    throw Error("the positions to sample are not numbers");
  return std::clamp<double>(source, -maxElements, 2.0 * maxElements);
}

double filterAt(const Filter &filter, double distance) {
  double x = std::abs(distance), a = filter.cubicCoefficient;
  if (filter.kind == Interpolation::Linear)
    return std::max(1 - x, 0.0);
  if (x <= 1)
    return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

/// Tables of [tap, output position].
struct Taps {
  int64_t count;
  std::vector<int64_t> indices;
  std::vector<double> weights;
};

Taps computeTaps(const ResizedAxis &axis, int64_t extent, const Filter &filter) {
  double reach = std::ceil((filter.kind == Interpolation::Linear ? 1 : 2) * axis.filterWidth);
  checkTableSize(2 * reach * axis.size);
  Taps taps{2 * static_cast<int64_t>(reach)};
  taps.indices.resize(taps.count * axis.size);
  taps.weights.resize(taps.count * axis.size);
  for (int64_t position = 0; position < axis.size; ++position) {
    double source = sourceOf(axis, position), total = 0;
    auto index = static_cast<int64_t>(std::floor(source) - reach + 1);
    for (int64_t tap = 0; tap < taps.count; ++tap, ++index) {
      bool dropped = filter.excludeOutside && (index < 0 || index >= extent);
      double weight = dropped ? 0 : filterAt(filter, (index - source) / axis.filterWidth);
      taps.indices[tap * axis.size + position] = std::clamp<int64_t>(index, 0, extent - 1);
      taps.weights[tap * axis.size + position] = weight;
      total += weight;
    }
    for (int64_t tap = 0; total != 0 && tap < taps.count; ++tap)
      taps.weights[tap * axis.size + position] /= total;
  }
  return taps;
}

bool isIdentity(const ResizedAxis &axis, int64_t extent) {
  if (axis.size != extent || axis.filterWidth != 1)
    return false;
  checkTableSize(extent);
  return llvm::all_of(llvm::seq(extent), [&](int64_t i) { return axis.source(i) == i; });
}

Value interpolate(TensorBuilder &b, Value x, const ResizedAxis &axis, const Filter &filter) {
  Taps taps = computeTaps(axis, shapeOf(x)[axis.dim], filter);
  auto weigh = [&](int64_t firstTap, Shape table) {
    int64_t first = firstTap * axis.size, count = product(table);
    Value indices = b.intConstant(table, llvm::ArrayRef(taps.indices).slice(first, count));
    table.append(rankOf(x) - axis.dim - 1, 1);
    Value weights =
        b.realConstant(table, dtypeOf(x), llvm::ArrayRef(taps.weights).slice(first, count));
    return b.mul(b.take(x, axis.dim, indices), weights);
  };
  if (taps.count > maxUnrolledTaps) {
    Value terms = weigh(0, {taps.count, axis.size});
    return b.squeeze(b.reduce(Reduction::Sum, terms, axis.dim), axis.dim);
  }
  Value sum = weigh(0, {axis.size});
  for (int64_t tap = 1; tap < taps.count; ++tap)
    sum = b.add(sum, weigh(tap, {axis.size}));
  return sum;
}

/// `axes` are in the order of their dimensions.
Value pickNearest(TensorBuilder &b, Value x, llvm::ArrayRef<ResizedAxis> axes) {
  Shape shape(shapeOf(x)), dims = identityPermutation(rankOf(x));
  llvm::SmallVector<Value> indices;
  for (const ResizedAxis &axis : axes) {
    checkTableSize(axis.size);
    std::vector<int64_t> table(axis.size);
    for (int64_t position = 0; position < axis.size; ++position)
      table[position] = static_cast<int64_t>(
          std::clamp<double>(std::floor(sourceOf(axis, position)), 0, shape[axis.dim] - 1));
    indices.push_back(b.alongDim(b.intConstant(axis.size, table), axis.dim, rankOf(x)));
    shape[axis.dim] = axis.size;
    dims[axis.dim] = -1;
  }
  return b.gather(x, indices, dims, shape);
}

} // namespace

Value resize(TensorBuilder &b, Value x, llvm::ArrayRef<ResizedAxis> axes, const Filter &filter) {
  llvm::SmallVector<ResizedAxis, 3> changed;
  for (const ResizedAxis &axis : axes) {
    int64_t extent = shapeOf(x)[axis.dim];
    if (axis.size < 0 || (extent == 0 && axis.size > 0))
      throw Error("an extent of " + std::to_string(extent) + " cannot be resized to " +
                  std::to_string(axis.size));
    if (axis.size == 0)
      x = b.slice(x, axis.dim, 0, 0);
    else if (!isIdentity(axis, extent))
      changed.push_back(axis);
  }
  if (changed.empty())
    return x;
  llvm::sort(changed, [](const ResizedAxis &p, const ResizedAxis &q) { return p.dim < q.dim; });
  if (filter.kind == Interpolation::Nearest)
    return pickNearest(b, x, changed);
  // Inner dimensions first: when enlarging, the biggest pass then reads whole rows.
  for (const ResizedAxis &axis : llvm::reverse(changed))
    x = interpolate(b, x, axis, filter);
  return x;
}

} // namespace tcc::compose
