#include "compiler/import/compose/Resize.h"

#include "dialect/Dialect.h"
#include "extents/Text.h"

#include <cmath>

namespace tcc::compose {
namespace {

using mlir::Value;

constexpr int64_t maxTableSize = int64_t{1} << 24;
/// Up to here, the taps are terms of one elementwise formula; beyond, a reduction.
constexpr int64_t maxUnrolledTaps = 4;

void checkTableSize(double entries) {
  require(entries <= maxTableSize, "the resized extent, or its filter, is too large");
}

/// Where the extents are fixed, a table is a plain constant.
Value settled(Expr table) {
  std::optional<HostTensor> known = table.builder().tryEvaluate(table);
  return known ? table.builder().literal(*known) : table;
}

Expr positionsOf(GraphBuilder &g, const ResizedAxis &axis) {
  checkTableSize(axis.size.typical());
  return Expr(g, g.iota(axis.size)).cast(DType::F64);
}

/// Far enough outside any input to be clamped, yet safe to convert to an integer.
Expr sourcesOf(GraphBuilder &g, const ResizedAxis &axis) {
  Expr sources(g, g.broadcast(axis.source(positionsOf(g, axis)), axis.size));
  if (g.tryEvaluate(sources))
    g.checkAtRunTime(g.isNan(sources), "the positions to sample are not numbers");
  return sources.apply<MaximumOp>(-maxElements).apply<MinimumOp>(2 * maxElements);
}

Value asIndices(Expr positions, Extent extent) {
  return settled(positions.apply<MaximumOp>(0).apply<MinimumOp>(extent - 1).cast(DType::I64));
}

Expr filterAt(const Filter &filter, Expr distance) {
  Expr x = distance.apply<AbsOp>();
  double a = filter.cubicCoefficient;
  if (filter.kind == Interpolation::Linear)
    return (x.like(1) - x).apply<MaximumOp>(0);
  return (x <= 1).select((x * (a + 2) - (a + 3)) * x * x + 1,
                         (x < 2).select((((x - 5) * x + 8) * x - 4) * a, 0));
}

bool isIdentity(GraphBuilder &g, const ResizedAxis &axis, Extent extent) {
  if (axis.size != extent || axis.filterWidth != 1 || !extent.isFixed())
    return false;
  std::optional<HostTensor> moved = g.tryEvaluate(sourcesOf(g, axis).differs(positionsOf(g, axis)));
  return moved && !llvm::is_contained(moved->toIntegers(), 1);
}

Value interpolate(GraphBuilder &g, Value x, const ResizedAxis &axis, const Filter &filter) {
  Extent extent = extentOf(x, axis.dim);
  double reach = std::ceil((filter.kind == Interpolation::Linear ? 1 : 2) * axis.filterWidth);
  checkTableSize(2 * reach * axis.size.typical());
  int64_t taps = 2 * static_cast<int64_t>(reach);

  // Tables of [tap, output position].
  Expr sources = sourcesOf(g, axis);
  Expr places =
      Expr(g, g.iota(taps, 0, 2)).cast(DType::F64) + (sources.apply<FloorOp>() - (reach - 1));
  Expr weights = filterAt(filter, (places - sources) / axis.filterWidth);
  if (filter.excludeOutside)
    weights = ((places < 0) | (places >= extent)).select(0, weights);
  Expr total(g, g.reduce(Reduction::Sum, weights, 0));
  weights = total.equals(0).select(weights, weights / total).cast(dtypeOf(x));

  auto weigh = [&](Expr somePlaces, Expr someWeights) {
    Sizes shape = sizesOf(someWeights).followedBy(Sizes::repeat(rankOf(x) - axis.dim - 1, 1));
    Value indices = asIndices(somePlaces, extent);
    Value factors = settled({g, g.reshape(someWeights, shape)});
    Value terms = g.mul(g.take(x, axis.dim, indices), factors);
    // Such an axis may stay as it is, and an infinity must then not reach its neighbours.
    return g.dependsOnData(axis.size) ? Expr(g, factors).equals(0).select(0, terms) : terms;
  };
  if (taps > maxUnrolledTaps)
    return g.squeeze(g.reduce(Reduction::Sum, weigh(places, weights), axis.dim), axis.dim);
  Value sum;
  for (int64_t tap = 0; tap < taps; ++tap) {
    auto row = [&](Value table) { return Expr(g, g.squeeze(g.slice(table, 0, tap, 1), 0)); };
    Value term = weigh(row(places), row(weights));
    sum = sum ? g.add(sum, term) : term;
  }
  return sum;
}

/// `axes` are in the order of their dimensions.
Value pickNearest(GraphBuilder &g, Value x, llvm::ArrayRef<ResizedAxis> axes) {
  Sizes shape = sizesOf(x);
  Shape dims = identityPermutation(rankOf(x));
  llvm::SmallVector<Value> indices;
  for (const ResizedAxis &axis : axes) {
    Value table = asIndices(sourcesOf(g, axis).apply<FloorOp>(), shape[axis.dim]);
    indices.push_back(g.alongDim(table, axis.dim, rankOf(x)));
    shape[axis.dim] = axis.size;
    dims[axis.dim] = -1;
  }
  return g.gather(x, indices, dims, shape);
}

} // namespace

Value resize(GraphBuilder &g, Value x, llvm::ArrayRef<ResizedAxis> axes, const Filter &filter) {
  llvm::SmallVector<ResizedAxis, 3> changed;
  for (const ResizedAxis &axis : axes) {
    Extent extent = extentOf(x, axis.dim);
    require(assumeAtMost(0, axis.size) && (axis.size == 0 || assumeAtMost(1, extent)),
            "an extent of " + formatExtent(extent) + " cannot be resized to " +
                formatExtent(axis.size));
    if (axis.size == 0)
      x = g.slice(x, axis.dim, 0, 0);
    else if (!isIdentity(g, axis, extent))
      changed.push_back(axis);
  }
  if (changed.empty())
    return x;
  llvm::sort(changed, [](const ResizedAxis &p, const ResizedAxis &q) { return p.dim < q.dim; });
  if (filter.kind == Interpolation::Nearest)
    return pickNearest(g, x, changed);
  // Inner dimensions first: when enlarging, the biggest pass then reads whole rows.
  for (const ResizedAxis &axis : llvm::reverse(changed))
    x = interpolate(g, x, axis, filter);
  return x;
}

Extent scaledExtent(GraphBuilder &g, Extent extent, double factor, DType dtype) {
  Expr scaled = Expr(g, g.full({}, dtype, factor)) * extent;
  if (std::optional<HostTensor> known = g.tryEvaluate(scaled)) {
    double size = known->toDoubles().front();
    require(size >= 0 && size <= maxElements, "the resized extent is out of range");
    return static_cast<int64_t>(size);
  }
  std::optional<Sizes> size = g.tryEvaluateExtents(scaled.apply<FloorOp>().cast(DType::I64));
  return size ? size->front() : extent.fixed();
}

} // namespace tcc::compose
