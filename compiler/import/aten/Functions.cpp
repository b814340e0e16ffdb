#include "compiler/import/aten/Families.h"

#include <cmath>
#include <numbers>

using llvm::StringRef;

namespace tcc::aten {
namespace {

using Formula = std::function<Expr(Expr)>;
using std::numbers::pi;

/// A function of real numbers, which turns integers into floats.
void addReal(Table &table, StringRef names, const Formula &formula) {
  table.add((names + "(self)").str(), [=](const Call &c) { return formula(c.floats("self")); });
}

/// A function that keeps the type, and leaves bools as they are.
void addExact(Table &table, StringRef names, const Formula &formula) {
  table.add((names + "(self)").str(), [=](const Call &c) {
    Expr x(c.g, c.value("self"));
    return x.dtype() == DType::Bool ? x : formula(x);
  });
}

void addRounding(Table &table, StringRef names, const Formula &formula) {
  addExact(table, names, [=](Expr x) { return isFloat(x.dtype()) ? formula(x) : x; });
}

Object roundToDecimals(const Call &c) {
  Expr x = c.floats("self");
  int64_t decimals = c.integer("decimals");
  double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals < 0 ? (x / scale).apply<RoundOp>() * scale : (x * scale).apply<RoundOp>() / scale;
}

Object logit(const Call &c) {
  Expr x = c.floats("self");
  if (c.has("eps"))
    x = compose::clamp(x, c.real("eps"), 1 - c.real("eps"));
  return (x / (x.like(1) - x)).apply<LogOp>();
}

Object nanToNum(const Call &c) {
  Expr x(c.g, c.value("self"));
  if (!isFloat(x.dtype()))
    return x;
  auto given = [&](StringRef name, double otherwise) {
    return c.has(name) ? c.real(name) : otherwise;
  };
  double highest = highestValue(c.self().dtype());
  Expr finite = x.equals(INFINITY).select(given("posinf", highest),
                                          x.equals(-INFINITY).select(given("neginf", -highest), x));
  return x.differs(x).select(given("nan", 0), finite);
}

Expr erfc(Expr x) {
  // 1 - erf(x) loses its digits in the tail, where Laplace's continued fraction converges fast.
  Expr fraction = x;
  for (int term = 24; term > 0; --term)
    fraction = x + x.like(term / 2.0) / fraction;
  Expr tail = (-(x * x)).apply<ExpOp>() * std::numbers::inv_sqrtpi / fraction;
  return (x > (x.dtype() == DType::F32 ? 1.5 : 3)).select(tail, x.like(1) - x.apply<ErfOp>());
}

} // namespace

void addFunctionOps(Table &table) {
  table.startFamily("Functions", ResultOrder::LikeArguments);
  addExact(table, "neg|negative", compose::unary<NegOp>);
  addExact(table, "abs|absolute", compose::unary<AbsOp>);
  addExact(table, "sign|sgn", compose::sign);
  addExact(table, "square", [](Expr x) { return x * x; });
  addRounding(table, "floor", compose::unary<FloorOp>);
  addRounding(table, "ceil", compose::unary<CeilOp>);
  addRounding(table, "round", compose::unary<RoundOp>);
  addRounding(table, "trunc|fix", compose::truncate);
  table.add("round(self, decimals)", roundToDecimals);
  addReal(table, "frac", [](Expr x) { return x - compose::truncate(x); });

  addReal(table, "sqrt", compose::unary<SqrtOp>);
  addReal(table, "exp", compose::unary<ExpOp>);
  addReal(table, "log", compose::unary<LogOp>);
  addReal(table, "sin", compose::unary<SinOp>);
  addReal(table, "cos", compose::unary<CosOp>);
  addReal(table, "tanh", compose::unary<TanhOp>);
  addReal(table, "expm1|special_expm1", compose::unary<Expm1Op>);
  addReal(table, "log1p|special_log1p", compose::unary<Log1pOp>);
  addReal(table, "erf|special_erf", compose::unary<ErfOp>);
  addReal(table, "sigmoid|special_expit", compose::unary<SigmoidOp>);
  addReal(table, "erfc|special_erfc", erfc);
  addReal(table, "special_ndtr", [](Expr x) { return erfc(x / -std::numbers::sqrt2) * 0.5; });
  addReal(table, "reciprocal", compose::reciprocal);
  addReal(table, "rsqrt", compose::rsqrt);
  addReal(table, "exp2|special_exp2", [](Expr x) { return x.like(2).apply<PowOp>(x); });
  addReal(table, "log2", [](Expr x) { return compose::logarithm(x, 2); });
  addReal(table, "log10", [](Expr x) { return compose::logarithm(x, 10); });
  table.add("logit|special_logit(self, eps=None)", logit);

  addReal(table, "tan", compose::tan);
  addReal(table, "asin|arcsin", compose::asin);
  addReal(table, "acos|arccos", compose::acos);
  addReal(table, "atan|arctan", compose::unary<AtanOp>);
  addReal(table, "sinh", compose::sinh);
  addReal(table, "cosh", compose::cosh);
  addReal(table, "asinh|arcsinh", compose::asinh);
  addReal(table, "acosh|arccosh", compose::acosh);
  addReal(table, "atanh|arctanh", compose::atanh);
  addReal(table, "sinc|special_sinc",
          [](Expr x) { return x.equals(0).select(1, (x * pi).apply<SinOp>() / (x * pi)); });
  addReal(table, "deg2rad", [](Expr x) { return x * (pi / 180); });
  addReal(table, "rad2deg", [](Expr x) { return x * (180 / pi); });

  addReal(table, "isnan", [](Expr x) { return x.differs(x); });
  addReal(table, "isinf", compose::isInfinite);
  addReal(table, "isposinf", [](Expr x) { return x.equals(INFINITY); });
  addReal(table, "isneginf", [](Expr x) { return x.equals(-INFINITY); });
  addReal(table, "isfinite", [](Expr x) { return x.apply<AbsOp>() < INFINITY; });
  addReal(table, "signbit", compose::signBit);
  table.add("nan_to_num(self, nan=None, posinf=None, neginf=None)", nanToNum);
}

} // namespace tcc::aten
