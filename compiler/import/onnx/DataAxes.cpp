#include "compiler/import/onnx/DataAxes.h"

#include "compiler/import/compose/Control.h"

#include <bit>

namespace tcc::onnx {
namespace {

constexpr int64_t highestRank = 7;

Value branchOnAxes(Node &node, size_t i, const OpTable::Handler &handler, bool inserted) {
  GraphBuilder &g = node.g;
  Expr axes = node.expr(i).cast(DType::I64);
  int64_t count = countOf(axes), rank = rankOf(node.stored(0)) + (inserted ? count : 0);
  if (rank > highestRank)
    throw DefiniteError("axes can depend on the data only for up to " +
                        std::to_string(highestRank) + " dimensions");
  auto build = [&](unsigned set) {
    Shape dims = identityPermutation(rank);
    llvm::erase_if(dims, [&](int64_t dim) { return !(set >> dim & 1); });
    node.replaceInput(i, g.intConstant(shapeOf(axes), dims));
    return Values{handler(node)};
  };

  // A set is a number with a bit for each axis. One that is repeated or out of range gives no set.
  Expr wrapped(g, g.reshape((axes < 0).select(axes + rank, axes), {count, 1}));
  Expr bits = wrapped.equals(g.iota(rank))
                  .select(compose::shiftLeft(axes.like(1), Expr(g, g.iota(rank))), 0);
  Expr given(g, g.reshape(g.reduce(Reduction::Sum, bits, {0, 1}), {})),
      isValid(g, g.full({}, DType::Bool, 0));
  std::vector<unsigned> sets;
  Values conditions;
  for (unsigned set = 0; set < 1U << rank; ++set) {
    if (std::popcount(set) != count ||
        !node.surroundings.tryOut([&] { Subgraph(g, [&] { return build(set); }); }))
      continue;
    sets.push_back(set);
    conditions.push_back(given.equals(set));
    isValid = isValid | conditions.back();
  }
  require(!sets.empty(), "no axes would fit the input");
  g.checkAtRunTime(~isValid, "the axes do not fit the input");
  conditions.pop_back();
  return compose::branch(g, conditions, [&](size_t place) { return build(sets[place]); }).front();
}

} // namespace

OpTable::Handler withAxesFromData(size_t i, OpTable::Handler handler, bool inserted) {
  return [=, handler = std::move(handler)](Node &node) {
    if (node.has(i) && isEmpty(node.stored(i)))
      node.replaceInput(i, node.g.intConstant(0, {}));
    return node.isFromData(i) ? branchOnAxes(node, i, handler, inserted) : handler(node);
  };
}

} // namespace tcc::onnx
