#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Selection.h"
#include "compiler/import/compose/Sort.h"

#include <cmath>

using llvm::StringRef;
using tcc::compose::GroupOrder;

namespace tcc::aten {
namespace {

Object::List sorted(const Call &c, std::optional<Extent> count, bool largest) {
  Value x = c.value("self");
  if (rankOf(x) == 0)
    return {x, c.g.fullInt({}, DType::I64, 0)};
  compose::Sorted result =
      compose::topK(c.g, x, c.dim(), count.value_or(extentOf(x, c.dim())), largest);
  return {result.values, result.indices};
}

Value keptOrDropped(const Call &c, Value x) {
  return c.flag("keepdim") ? x : c.g.squeeze(x, c.dim());
}

Object::List kthSmallest(const Call &c, Extent k) {
  Object::List results = sorted(c, k, /*largest=*/false);
  if (c.self().rank() > 0)
    for (Object &result : results)
      result = keptOrDropped(c, c.g.slice(result.asValue(), c.dim(), k - 1, 1));
  return results;
}

Object median(const Call &c) {
  if (!c.has("dim"))
    return c.invoke("median", {c.invoke("flatten", {c["self"]}), 0}).asList().front();
  require(c.self().rank() > 0, "a scalar has no dimension");
  Object::List middle = kthSmallest(c, ceilDiv(c.self().sizes()[c.dim()], 2));
  // A NaN is the median of any row that holds it.
  Object::List largest = c.invoke("max", {c["self"], c.dim(), c["keepdim"]}).asList();
  Expr hasNan(c.g, c.g.isNan(largest[0].asTensor().read()));
  for (auto [own, other] : llvm::zip(middle, largest))
    own = hasNan.select(other.asTensor().read(), own.asValue());
  return middle;
}

Tensor searchSorted(const Call &c, StringRef name) {
  DType dtype = c.promoted({"self", name});
  Value bounds = c.operand(name, dtype);
  require(rankOf(bounds) > 0, "the boundaries must have a dimension");
  if (c.has("sorter"))
    bounds = compose::gatherElements(
        c.g, bounds, rankOf(bounds) - 1,
        compose::checkedIndices(c.g, c.value("sorter"), sizesOf(bounds).back(), /*fromEnd=*/false));
  bool right = c.flag("right") || (c.has("side") && c.string("side") == "right");
  return c.result(compose::searchSorted(c.g, bounds, c.operand("self", dtype), right),
                  c.flag("out_int32") ? DType::I32 : DType::I64);
}

Value isIn(const Call &c) {
  GraphBuilder &g = c.g;
  DType dtype = resultType(c.all().take_front(2));
  Value x = toValue(g, c.all()[0], dtype), set = toValue(g, c.all()[1], dtype);
  Extent count = sizesOf(set).count();
  set = compose::topK(g, g.reshape(set, count), 0, count, /*largest=*/false).values;
  Expr isNumber = Expr(g, set).equals(set);
  Expr place(g, compose::searchSorted(g, isFloat(dtype) ? isNumber.select(set, HUGE_VAL) : set, x,
                                      /*right=*/false));
  Expr found =
      (place < count) & Expr(g, g.take(g.pad(set, g.scalar(set, 0), 0, 1), 0, place)).equals(x);
  return c.flag("invert") ? ~found : found;
}

Object::List unique(const Call &c, GroupOrder order) {
  GraphBuilder &g = c.g;
  Value x = c.value("self");
  int64_t dim = c.has("dim") ? c.dim() : 0;
  if (!c.has("dim") || rankOf(x) == 0)
    x = g.reshape(x, sizesOf(x).count());
  compose::Groups groups = compose::groupEqual(g, x, dim, order);
  auto ifAsked = [&](StringRef name, Value y) {
    return Tensor(g, c.flag(name) ? y : g.fullInt(0, DType::I64, 0));
  };
  return {g.take(x, dim, groups.firsts),
          ifAsked("return_inverse",
                  c.has("dim") ? groups.inverse : g.reshape(groups.inverse, c.self().sizes())),
          ifAsked("return_counts", groups.counts)};
}

Tensor countBins(const Call &c) {
  GraphBuilder &g = c.g;
  Expr x = c.operand("self", DType::I64);
  require(rankOf(x) == 1 && isInteger(c.self().dtype()), "the values must be a vector of integers");
  g.checkAtRunTime(x < 0, "a value to count is negative");
  Expr bins = (Expr(g, g.reduce(Reduction::Max, x, 0)) + 1).apply<MaximumOp>(c.extent("minlength"));
  DType dtype = !c.has("weights")                           ? DType::I64
                : c.tensor("weights").dtype() == DType::F32 ? DType::F32
                                                            : DType::F64;
  Value terms = c.has("weights") ? c.valueAs("weights", dtype) : g.full(sizesOf(x), dtype, 1);
  return {g, g.scatter(g.full(g.measure(bins), dtype, 0), 0, x, terms, Reduction::Sum)};
}

} // namespace

void addSortingOps(Table &table) {
  table.startFamily("Sorting, searching and counting");
  table.add("topk(self, k, dim=-1, largest=True, sorted=True)",
            [](const Call &c) { return sorted(c, c.extent("k"), c.flag("largest")); });
  table.add("sort(self, dim=-1, descending=False, stable=None)",
            [](const Call &c) { return sorted(c, {}, c.flag("descending")); });
  table.add("argsort(self, dim=-1, descending=False, stable=None)",
            [](const Call &c) { return sorted(c, {}, c.flag("descending")).back(); });
  table.add("kthvalue(self, k, dim=-1, keepdim=False)",
            [](const Call &c) { return kthSmallest(c, c.extent("k")); });
  table.add("median(self, dim=None, keepdim=False)", median);
  table.add("bucketize(self, boundaries, out_int32=False, right=False)",
            [](const Call &c) { return searchSorted(c, "boundaries"); });
  table.add(
      "searchsorted(sorted_sequence, self, out_int32=False, right=False, side=None, sorter=None)",
      [](const Call &c) { return searchSorted(c, "sorted_sequence"); });
  table.add("isin(elements, test_elements, assume_unique=False, invert=False)", isIn);
  table.add("isin(elements, test_element, assume_unique=False, invert=False)", isIn);
  auto inOrder = [](const Call &c) { return unique(c, GroupOrder::Sorted); };
  table.add("_unique|_unique2(self, sorted=True, return_inverse=False, return_counts=False)",
            inOrder);
  table.add("unique_dim(self, dim, sorted=True, return_inverse=False, return_counts=False)",
            inOrder);
  table.add("unique_consecutive(self, return_inverse=False, return_counts=False, dim=None)",
            [](const Call &c) { return unique(c, GroupOrder::Runs); });
  table.add("bincount(self, weights=None, minlength=0)", countBins);
}

} // namespace tcc::aten
