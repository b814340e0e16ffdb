#include "compiler/import/compose/Scatter.h"

#include "compiler/import/compose/Indexing.h"
#include "dialect/Dialect.h"
#include "runtime/support/Error.h"

namespace tcc::compose {
namespace {

using mlir::Value;

/// `updates` differs from `x` only along `dim`; `indices` has its rank and broadcasts to it.
Value scatterAlong(GraphBuilder &b, Value x, int64_t dim, Value indices, Value updates,
                   std::optional<Reduction> reduction) {
  if (isEmpty(updates))
    return x;
  // On bools, a sum is "any" and a product is "all".
  if (dtypeOf(x) == DType::Bool && reduction == Reduction::Sum)
    reduction = Reduction::Max;
  if (dtypeOf(x) == DType::Bool && reduction == Reduction::Product)
    reduction = Reduction::Min;
  // Updates that share an index move as rows.
  indices = withoutRepeats(b, indices);
  return b.scatter(x, dim, b.broadcast(indices, sizesOf(indices).with(dim, extentOf(updates, dim))),
                   updates, reduction);
}

} // namespace

Value scatterElements(GraphBuilder &b, Value x, int64_t dim, Value indices, Value updates,
                      std::optional<Reduction> reduction) {
  bool fits = rankOf(indices) == rankOf(x) && assumeEqual(sizesOf(indices), sizesOf(updates));
  for (int64_t other = 0; fits && other < rankOf(x); ++other)
    fits = other == dim || assumeAtMost(extentOf(indices, other), extentOf(x, other));
  if (!fits)
    throw Error("indices of " + sizesOf(indices).format() + " and updates of " +
                sizesOf(updates).format() + " do not fit a tensor of " + sizesOf(x).format());
  for (int64_t other = 0; other < rankOf(x); ++other)
    if (other != dim && extentOf(indices, other) != extentOf(x, other))
      return b.insertSlice(x,
                           scatterElements(b, b.slice(x, other, 0, extentOf(indices, other)), dim,
                                           indices, updates, reduction),
                           other, 0);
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

Value putIntoState(GraphBuilder &b, Value x, DType stored, int64_t dim, Value indices,
                   Value updates, bool fromEnd) {
  if (!b.mayBeState(x) || isOpen(x) || isEmpty(x) || dim >= rankOf(x) || rankOf(indices) != 1 ||
      rankOf(updates) > rankOf(x))
    return nullptr;
  indices = checkedIndices(b, indices, extentOf(x, dim), fromEnd,
                           "the cache is full, or a position is wrong: it has room for " +
                               std::to_string(shapeOf(x)[dim]));
  updates = b.broadcast(b.cast(updates, stored), sizesOf(x).with(dim, extentOf(indices, 0)));
  return b.widen(b.scatter(b.cast(x, stored), dim, b.alongDim(indices, dim, rankOf(x)), updates));
}

} // namespace tcc::compose
