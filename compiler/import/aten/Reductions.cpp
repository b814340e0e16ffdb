#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Statistics.h"
#include "dialect/ReduceOps.h"

using llvm::StringRef;

namespace tcc::aten {
namespace {

/// No dimensions at all mean every one.
Shape dimsOf(const Call &c) {
  Shape dims = c.ints("dim");
  return dims.empty() ? identityPermutation(c.self().rank()) : wrapDims(dims, c.self().rank());
}

Value keptOrDropped(const Call &c, Value reduced) {
  return c.flag("keepdim") ? reduced : c.g.squeeze(reduced, dimsOf(c));
}

Value reduce(const Call &c, Reduction kind, Value x) {
  return keptOrDropped(c, c.g.reduce(kind, x, dimsOf(c)));
}

/// Sums and products of integers and bools are i64.
DType totalType(const Call &c) {
  return c.dtypeOr(isFloat(c.self().dtype()) ? c.self().dtype() : DType::I64);
}

Expr summable(const Call &c) {
  Expr x = c.operand("self", totalType(c));
  return x.dtype() == DType::Bool ? x.cast(DType::I64) : x;
}

Expr withoutNan(Expr x) { return x.differs(x).select(0, x); }

Object anyOrAll(const Call &c, Reduction kind) {
  Value truths = c.operand("self", DType::Bool);
  // Unlike the other reductions, these take an empty list at its word.
  bool reducesNothing = c["dim"].isList() && c["dim"].asList().empty();
  return c.result(reducesNothing ? truths : reduce(c, kind, truths),
                  c.self().dtype() == DType::U8 ? DType::U8 : DType::Bool);
}

Value argExtreme(const Call &c, Reduction kind) {
  Value x = c.value("self");
  bool isFlat = !c.has("dim") || rankOf(x) == 0;
  Value position = c.g.create<ArgReduceOp>(isFlat ? c.g.reshape(x, sizesOf(x).count()) : x, kind,
                                           isFlat ? 0 : c.dim());
  return keptOrDropped(c, isFlat ? c.g.reshape(position, Shape(rankOf(x), 1)) : position);
}

void addExtreme(Table &table, const std::string &name, Reduction kind) {
  auto values = [=](const Call &c) { return reduce(c, kind, c.value("self")); };
  table.add(name + "(self)", values);
  table.add(name + "(self, int dim, keepdim=False)", [=](const Call &c) {
    Value x = c.value("self"), position = argExtreme(c, kind);
    if (!c.g.step || rankOf(x) == 0)
      return Object::List{values(c), position};
    // Of equal values, only the one whose position is returned gets the gradient.
    Value kept = c.flag("keepdim") ? position : c.g.unsqueeze(position, c.dim());
    return Object::List{keptOrDropped(c, compose::gatherElements(c.g, x, c.dim(), kept)), position};
  });
  table.add(name + "(self, Tensor other)",
            [=](const Call &c) { return c.invoke(name + "imum", {c["self"], c["other"]}); });
  table.add("a" + name + "(self, dim=[], keepdim=False)", values);
  table.add("arg" + name + "(self, dim=None, keepdim=False)",
            [=](const Call &c) { return argExtreme(c, kind); });
}

Value mean(const Call &c, Value x) { return keptOrDropped(c, c.g.mean(x, dimsOf(c))); }

void addVariance(Table &table, const std::string &name, bool takesRoot, bool withMean) {
  auto handler = [=](const Call &c) -> Object {
    double correction = c.has("correction") ? c.real("correction")
                        : c.has("unbiased") ? c.flag("unbiased")
                                            : 1;
    Value x = c.value("self");
    auto measure = takesRoot ? compose::standardDeviation : compose::variance;
    Value spread = keptOrDropped(c, measure(c.g, x, dimsOf(c), correction));
    return withMean ? Object(Object::List{spread, mean(c, x)}) : spread;
  };
  table.add(name + "(self, bool unbiased=True)", handler);
  table.add(name + "(self, dim, bool unbiased=True, keepdim=False)", handler);
  table.add(name + "(self, dim=None, correction=None, keepdim=False)", handler);
}

Object vectorNorm(const Call &c, double order) {
  DType dtype = c.dtypeOr(c.self().dtype());
  Value norm = compose::vectorNorm(c.g, c.valueAs("self", dtype), dimsOf(c), order);
  return c.result(keptOrDropped(c, norm), dtype);
}

Object linalgNorm(const Call &c) {
  if (!c.has("ord") || (c["ord"].isString() && c.string("ord") == "fro"))
    return vectorNorm(c, 2);
  require(dimsOf(c).size() == 1, "of the matrix norms, only Frobenius's is supported");
  return vectorNorm(c, c.real("ord"));
}

Value scan(const Call &c, Reduction kind, Value x) {
  return rankOf(x) == 0 ? x : c.g.create<ScanOp>(x, kind, c.dim());
}

Object runningExtreme(const Call &c, Reduction kind) {
  Expr x(c.g, c.value("self"));
  Value values = scan(c, kind, x);
  Value position = rankOf(x) == 0 ? c.g.fullInt({}, DType::I64, 0)
                                  : c.g.iota(extentOf(x, c.dim()), c.dim(), rankOf(x));
  Expr records = (x.equals(values) | x.differs(x)).select(position, 0);
  return Object::List{values, scan(c, Reduction::Max, records)};
}

Object differences(const Call &c) {
  Object::List parts;
  for (StringRef name : {"prepend", "self", "append"})
    if (c.has(name))
      parts.push_back(c[name]);
  Tensor joined = c.invoke("cat", {parts, c["dim"]}).asTensor();
  Expr x(c.g, joined.read());
  int64_t dim = c.dim();
  for (int64_t order = 0; order < c.integer("n") && extentOf(x, dim) != 0; ++order) {
    Extent size = extentOf(x, dim) - 1;
    Expr later(c.g, c.g.slice(x, dim, 1, size)), earlier(c.g, c.g.slice(x, dim, 0, size));
    x = x.dtype() == DType::Bool ? later.apply<XorOp>(earlier) : later - earlier;
  }
  return c.result(x, joined.dtype());
}

} // namespace

void addReductionOps(Table &table) {
  table.startFamily("Reductions");
  const std::string over = "(self, dim=None, keepdim=False, dtype=None)";
  table.add("sum" + over, [](const Call &c) {
    return c.result(reduce(c, Reduction::Sum, summable(c)), totalType(c));
  });
  table.add("nansum" + over, [](const Call &c) {
    return c.result(reduce(c, Reduction::Sum, withoutNan(summable(c))), totalType(c));
  });
  table.add("prod" + over, [](const Call &c) {
    return c.result(reduce(c, Reduction::Product, summable(c)), totalType(c));
  });
  table.add("mean" + over,
            [](const Call &c) { return c.result(mean(c, summable(c)), totalType(c)); });
  table.add("nanmean" + over, [](const Call &c) {
    Expr x = summable(c), total(c.g, reduce(c, Reduction::Sum, withoutNan(x)));
    return c.result(total / reduce(c, Reduction::Sum, x.equals(x).cast(x.dtype())), totalType(c));
  });
  table.add("count_nonzero(self, dim=None)", [](const Call &c) {
    return reduce(c, Reduction::Sum, c.operand("self", DType::Bool).cast(DType::I64));
  });
  table.add("any(self, dim=None, keepdim=False)",
            [](const Call &c) { return anyOrAll(c, Reduction::Max); });
  table.add("all(self, dim=None, keepdim=False)",
            [](const Call &c) { return anyOrAll(c, Reduction::Min); });
  addExtreme(table, "max", Reduction::Max);
  addExtreme(table, "min", Reduction::Min);
  table.add("aminmax(self, dim=None, keepdim=False)", [](const Call &c) {
    return Object::List{reduce(c, Reduction::Min, c.value("self")),
                        reduce(c, Reduction::Max, c.value("self"))};
  });
  addVariance(table, "var", /*takesRoot=*/false, /*withMean=*/false);
  addVariance(table, "std", /*takesRoot=*/true, /*withMean=*/false);
  addVariance(table, "var_mean", /*takesRoot=*/false, /*withMean=*/true);
  addVariance(table, "std_mean", /*takesRoot=*/true, /*withMean=*/true);
  table.add("logsumexp|special_logsumexp(self, dim, keepdim=False)", [](const Call &c) {
    return keptOrDropped(c, compose::logSumExp(c.g, c.floats("self"), dimsOf(c)));
  });
  table.add("linalg_vector_norm(self, ord=2, dim=None, keepdim=False, dtype=None)",
            [](const Call &c) { return vectorNorm(c, c.real("ord")); });
  table.add("norm(self, p=2, dim=None, keepdim=False, dtype=None)",
            [](const Call &c) { return vectorNorm(c, c.has("p") ? c.real("p") : 2); });
  table.add("linalg_norm(self, ord=None, dim=None, keepdim=False, dtype=None)", linalgNorm);
  table.add("frobenius_norm(self, dim=None, keepdim=False)", linalgNorm);
  table.add("trace(self)",
            [](const Call &c) { return c.invoke("sum", {c.invoke("diagonal", {c["self"]})}); });

  table.add("cumsum(self, dim, dtype=None)", [](const Call &c) {
    return c.result(scan(c, Reduction::Sum, summable(c)), totalType(c));
  });
  table.add("cumprod(self, dim, dtype=None)", [](const Call &c) {
    return c.result(scan(c, Reduction::Product, summable(c)), totalType(c));
  });
  table.add("cummax(self, dim)", [](const Call &c) { return runningExtreme(c, Reduction::Max); });
  table.add("cummin(self, dim)", [](const Call &c) { return runningExtreme(c, Reduction::Min); });
  table.add("diff(self, n=1, dim=-1, prepend=None, append=None)", differences);
}

} // namespace tcc::aten
