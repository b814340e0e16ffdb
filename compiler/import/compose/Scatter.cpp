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
  if (countOf(updates) == 0)
    return x;
  int64_t rank = rankOf(x), extent = shapeOf(x)[dim], slot = dim + 1;
  Value none = b.fullInt({}, DType::I64, -1), sources;
  if (std::optional<HostTensor> known = b.tryEvaluate(indices))
    sources = invertIndices(b, *known, dim, extent, !reduction);

  Value hit, candidates = b.unsqueeze(updates, dim);
  if (!sources) {
    hit = b.compare(Comparison::Eq, b.unsqueeze(indices, dim), b.iota(extent, dim, rank + 1));
    if (!reduction) {
      Value positions = b.iota(shapeOf(indices)[dim], slot, rank + 1);
      sources = b.reduce(Reduction::Max, b.where(hit, positions, none), slot);
    }
  }
  if (sources) {
    Shape shape(shapeOf(x)), dims = identityPermutation(rank + 1);
    shape.insert(shape.begin() + slot, shapeOf(sources)[slot]);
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
  bool fits = rankOf(indices) == rankOf(x) && shapeOf(indices) == shapeOf(updates);
  Shape low(rankOf(x), 0), high = low;
  for (int64_t other = 0; fits && other < rankOf(x); ++other) {
    high[other] = other == dim ? 0 : shapeOf(x)[other] - shapeOf(indices)[other];
    fits = high[other] >= 0;
  }
  if (!fits)
    throw Error("indices of " + formatShape(shapeOf(indices)) + " and updates of " +
                formatShape(shapeOf(updates)) + " do not fit a tensor of " +
                formatShape(shapeOf(x)));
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
                formatShape(shapeOf(x)));
  Dims indexed = shapeOf(x).take_front(indices.size()),
       rest = shapeOf(x).drop_front(indices.size());
  Value flat = indices.front();
  for (auto [index, extent] : llvm::drop_begin(llvm::zip(indices, indexed)))
    flat = b.add(b.mul(flat, extent), index);

  Shape updated(shapeOf(flat));
  updated.append(rest.begin(), rest.end());
  auto asRows = [&](Value tensor, int64_t rows) {
    Shape shape = {rows};
    shape.append(rest.begin(), rest.end());
    return b.reshape(tensor, shape);
  };
  Value rows = asRows(x, product(indexed));
  Value targets = b.alongDim(b.reshape(flat, countOf(flat)), 0, rankOf(rows));
  Value newRows = asRows(b.broadcast(updates, updated), countOf(flat));
  return b.reshape(scatterAlong(b, rows, 0, targets, newRows, reduction), shapeOf(x));
}

} // namespace tcc::compose
