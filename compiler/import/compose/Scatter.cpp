#include "compiler/import/compose/Scatter.h"

#include "dialect/Dialect.h"
#include "runtime/support/Error.h"

#include <limits>

namespace tcc::compose {
namespace {

using mlir::Value;

constexpr int64_t maxTableSize = int64_t{1} << 25;

/// The value that changes nothing when it is combined with another.
Value neutralElement(TensorBuilder &b, Reduction kind, DType dtype) {
  if (kind == Reduction::Sum || kind == Reduction::Product)
    return b.full({}, dtype, kind == Reduction::Product);
  bool high = kind == Reduction::Min;
  if (isFloat(dtype))
    return b.full({}, dtype, (high ? 1 : -1) * std::numeric_limits<double>::infinity());
  if (dtype == DType::Bool)
    return b.fullInt({}, dtype, high);
  int64_t bits = 8 * elementSize(dtype);
  return b.fullInt({}, dtype, high ? llvm::maxIntN(bits) : llvm::minIntN(bits));
}

/// For each place, the positions along `dim` of the updates that go there, padded with -1. They lie
/// along a new dimension after `dim`. Null if the table would be too large.
Value invertIndices(TensorBuilder &b, const HostTensor &indices, int64_t dim, int64_t extent,
                    bool lastOnly) {
  Dims shape = indices.shape();
  int64_t outer = product(shape.take_front(dim)), inner = product(shape.drop_front(dim + 1));
  if (product({outer, extent, inner}) > maxTableSize || indices.count() > maxTableSize)
    return {};
  std::vector<int64_t> targets = indices.toIntegers();
  auto forEachUpdate = [&](auto visit) {
    for (auto [i, target] : llvm::enumerate(targets))
      if (target >= 0 && target < extent)
        visit(i / inner / shape[dim] * extent + target, i % inner, i / inner % shape[dim]);
  };

  int64_t depth = 1;
  std::vector<int64_t> hits(outer * extent * inner);
  if (!lastOnly)
    forEachUpdate([&](int64_t row, int64_t column, int64_t) {
      depth = std::max(depth, ++hits[row * inner + column]);
    });
  if (product({outer, extent, depth, inner}) > maxTableSize)
    return {};
  std::vector<int64_t> table(hits.size() * depth, -1);
  forEachUpdate([&](int64_t row, int64_t column, int64_t position) {
    int64_t slot = lastOnly ? 0 : --hits[row * inner + column];
    table[(row * depth + slot) * inner + column] = position;
  });

  Shape tableShape(shape);
  tableShape[dim] = depth;
  tableShape.insert(tableShape.begin() + dim, extent);
  return b.intConstant(tableShape, table);
}

/// `updates` differs from `x` only along `dim`; `indices` has its rank and broadcasts to it.
Value scatterAlong(GraphBuilder &b, Value x, int64_t dim, Value indices, Value updates,
                   std::optional<Reduction> reduction) {
  if (isEmpty(updates))
    return x;
  int64_t rank = rankOf(x), slot = dim + 1;
  Extent extent = extentOf(x, dim);
  Value none = b.fullInt({}, DType::I64, -1), sources;
  if (std::optional<HostTensor> known = b.tryEvaluate(indices); known && extent.isFixed())
    sources = invertIndices(b, *known, dim, extent.fixed(), !reduction);

  Value hit, candidates = b.unsqueeze(updates, dim);
  if (!sources) {
    hit = b.compare(Comparison::Eq, b.unsqueeze(indices, dim), b.iota(extent, dim, rank + 1));
    if (!reduction) {
      Value positions = b.iota(extentOf(indices, dim), slot, rank + 1);
      sources = b.reduce(Reduction::Max, b.where(hit, positions, none), slot);
    }
  }
  if (sources) {
    Sizes shape = sizesOf(x);
    Shape dims = identityPermutation(rank + 1);
    shape.insert(shape.begin() + slot, extentOf(sources, slot));
    dims.erase(dims.begin() + slot);
    dims[dim] = -1;
    hit = b.compare(Comparison::Ne, sources, none);
    candidates = b.gather(updates, sources, dims, shape);
  }

  if (!reduction)
    return b.squeeze(b.where(hit, candidates, b.unsqueeze(x, slot)), slot);
  // On bools, a sum is "any" and a product is "all".
  if (dtypeOf(x) == DType::Bool && *reduction == Reduction::Sum)
    reduction = Reduction::Max;
  if (dtypeOf(x) == DType::Bool && *reduction == Reduction::Product)
    reduction = Reduction::Min;
  Value terms = b.where(hit, candidates, neutralElement(b, *reduction, dtypeOf(x)));
  return b.combine(*reduction, x, b.squeeze(b.reduce(*reduction, terms, slot), slot));
}

} // namespace

Value scatterElements(GraphBuilder &b, Value x, int64_t dim, Value indices, Value updates,
                      std::optional<Reduction> reduction) {
  bool fits = rankOf(indices) == rankOf(x) && assumeEqual(sizesOf(indices), sizesOf(updates));
  Sizes low = Sizes::repeat(rankOf(x), 0), high = low;
  for (int64_t other = 0; fits && other < rankOf(x); ++other) {
    high[other] = other == dim ? 0 : extentOf(x, other) - extentOf(indices, other);
    fits = assumeAtMost(0, high[other]);
  }
  if (!fits)
    throw Error("indices of " + sizesOf(indices).format() + " and updates of " +
                sizesOf(updates).format() + " do not fit a tensor of " + sizesOf(x).format());
  if (high != low) {
    indices = b.pad(indices, b.scalar(indices, -1), low, high);
    updates = b.pad(updates, b.scalar(updates, 0), low, high);
  }
  return scatterAlong(b, x, dim, indices, updates, reduction);
}

Value scatterSlices(GraphBuilder &b, Value x, llvm::ArrayRef<Value> indices, Value updates,
                    std::optional<Reduction> reduction) {
  if (indices.empty() || indices.size() > rankOf(x))
    throw Error(std::to_string(indices.size()) + " indices do not fit a tensor of " +
                sizesOf(x).format());
  Sizes indexed = sizesOf(x).takeFront(indices.size()), rest = sizesOf(x).dropFront(indices.size());
  Value flat = indices.front();
  for (auto [index, extent] : llvm::drop_begin(llvm::zip(indices, indexed)))
    flat = b.add(b.mul(flat, b.extent(extent)), index);

  auto asRows = [&](Value tensor, Extent rows) {
    return b.reshape(tensor, Sizes(rows).followedBy(rest));
  };
  Value rows = asRows(x, indexed.count());
  Value targets = b.alongDim(flat, 0, rankOf(rows));
  Value newRows =
      asRows(b.broadcast(updates, sizesOf(flat).followedBy(rest)), sizesOf(flat).count());
  return b.reshape(scatterAlong(b, rows, 0, targets, newRows, reduction), sizesOf(x));
}

} // namespace tcc::compose
