#include "compiler/import/compose/Random.h"
#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Sort.h"

namespace tcc::aten {
namespace {

Sizes shapeOfDraw(const Call &c) { return c.has("size") ? c.sizes("size") : c.self().sizes(); }
DType typeOfDraw(const Call &c, DType otherwise) {
  return c.dtypeOr(c.has("size") ? otherwise : c.self().dtype());
}

Object uniform(const Call &c) {
  DType dtype = typeOfDraw(c, DType::F32);
  Expr x = compose::randomUniform(c.g, shapeOfDraw(c), dtype);
  return c.result(c.has("from") ? x * (c.real("to") - c.real("from")) + c.real("from") : x, dtype);
}

Object normal(const Call &c) {
  DType dtype = typeOfDraw(c, DType::F32);
  Expr x = compose::randomNormal(c.g, shapeOfDraw(c), dtype);
  return c.result(c.has("mean") ? x * c.real("std") + c.real("mean") : x, dtype);
}

Object normalAround(const Call &c) {
  DType dtype = floatType(c.promoted({"mean", "std"}));
  Expr mean = c.operand("mean", dtype), spread = c.operand("std", dtype);
  c.g.checkAtRunTime(~(spread >= 0), "a standard deviation is negative");
  return c.result(compose::randomNormal(c.g, sizesOf(mean + spread), dtype) * spread + mean, dtype);
}

Object integers(const Call &c) {
  Expr high = c.operand("high", DType::I64),
       low = c.has("low") ? c.operand("low", DType::I64) : high.like(0);
  c.g.checkAtRunTime(high <= low, "the range to draw from is empty");
  return c.result(compose::randomBits(c.g, shapeOfDraw(c)).apply<RemOp>(high - low) + low,
                  typeOfDraw(c, DType::I64));
}

} // namespace

void addRandomOps(Table &table) {
  table.startFamily("Random numbers");
  table.add("rand(size, dtype=None)", uniform);
  table.add("rand_like(self, dtype=None)", uniform);
  table.add("uniform(self, from=0, to=1)", uniform);
  table.add("randn(size, dtype=None)", normal);
  table.add("randn_like(self, dtype=None)", normal);
  table.add("normal|normal_functional(Tensor self, number mean=0, number std=1)", normal);
  table.add("normal(number mean, number std, list size, dtype=None)", normal);
  table.add("normal(mean, std=1)", normalAround);
  table.add("exponential(self, lambd=1)", [](const Call &c) {
    return compose::randomExponential(c.g, c.self().sizes(), c.self().dtype()) / c.real("lambd");
  });
  table.add("randint(high, list size, dtype=None)", integers);
  table.add("randint(low, high, list size, dtype=None)", integers);
  table.add("randint_like(self, high, *, dtype=None)", integers);
  table.add("randint_like(self, low, high, dtype=None)", integers);
  table.add("randperm(n, dtype=None)", [](const Call &c) {
    Extent count = c.extent("n");
    return c.result(
        compose::topK(c.g, compose::randomBits(c.g, count), 0, count, /*largest=*/false).indices,
        c.dtypeOr(DType::I64));
  });
  table.add("multinomial(self, num_samples, replacement=False)", [](const Call &c) {
    return compose::drawPositions(c.floats("self"), c.extent("num_samples"), c.flag("replacement"));
  });
}

} // namespace tcc::aten
