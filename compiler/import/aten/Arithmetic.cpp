#include "compiler/import/aten/Families.h"

#include <numbers>

using llvm::StringRef;

namespace tcc::aten {
namespace {

using Formula = std::function<Expr(Expr a, Expr b)>;

/// Which type a binary op computes in, given the promoted type of its operands.
using TypeRule = DType (*)(DType);
DType asPromoted(DType dtype) { return dtype; }
DType asBool(DType) { return DType::Bool; }

/// Bools have no arithmetic in the dialect, so they are counted as integers.
DType numeric(DType dtype) { return dtype == DType::Bool ? DType::I32 : dtype; }

/// The type that a binary op's second operand is rounded to, given the type of its result.
using OperandRule = DType (*)(const Object &operand, DType dtype);
DType asResult(const Object &, DType dtype) { return dtype; }

/// PyTorch multiplies and divides 16-bit floats by a single number without rounding it first.
DType asFactor(const Object &operand, DType dtype) {
  bool isSingle = !operand.isTensor() ||
                  (operand.asTensor().dtype() != dtype && operand.asTensor().sizes().count() == 1);
  return isSingle && isFloat(dtype) ? computeType(dtype) : dtype;
}

Tensor binary(const Call &c, const Formula &formula, TypeRule rule = asPromoted,
              OperandRule second = asResult) {
  DType dtype = rule(resultType(c.all().take_front(2)));
  Expr a(c.g, toValue(c.g, c.all()[0], numeric(dtype)));
  Expr b(c.g, toValue(c.g, c.all()[1], second(c.all()[1], numeric(dtype))));
  return c.result(formula(a, b), dtype);
}

void addBinary(Table &table, StringRef names, const Formula &formula, TypeRule rule = asPromoted,
               OperandRule second = asResult) {
  table.add((names + "(self, other)").str(),
            [=](const Call &c) { return binary(c, formula, rule, second); });
}

/// For the formulas that take bools as they are, and those that give them.
void addPredicate(Table &table, StringRef names, const Formula &formula,
                  TypeRule rule = asPromoted) {
  table.add((names + "(self, other)").str(), [=](const Call &c) {
    DType dtype = rule(c.promoted({"self", "other"}));
    Expr a = c.operand("self", dtype), b = c.operand("other", dtype);
    Expr y = formula(a, b);
    return c.result(y, y.dtype() == DType::Bool ? DType::Bool : dtype);
  });
}

Expr timesAlpha(const Call &c, Expr x) {
  if (c["alpha"].isNumber() && c.real("alpha") == 1)
    return x;
  return x * c.operand("alpha", numeric(c.promoted({"self", "other"})));
}

Expr nonzeroDivisor(Expr b) {
  if (!isFloat(b.dtype()))
    b.builder().checkAtRunTime(b.equals(0), "an integer is divided by zero");
  return b;
}

Expr floorDivide(Expr a, Expr b) { return compose::floorDivide(a, nonzeroDivisor(b)); }

Expr truncatingDivide(Expr a, Expr b) {
  return isFloat(a.dtype()) ? compose::truncate(a / b) : a / nonzeroDivisor(b);
}

Object divide(const Call &c) {
  if (!c.has("rounding_mode"))
    return binary(c, compose::binary<DivOp>, floatType, asFactor);
  if (c.string("rounding_mode") == "floor")
    return binary(c, floorDivide, asPromoted, asFactor);
  require(c.string("rounding_mode") == "trunc", "the rounding mode must be 'floor' or 'trunc'");
  return binary(c, truncatingDivide, asPromoted, asFactor);
}

template <typename Op>
Expr ignoringNan(Expr a, Expr b) {
  return a.differs(a).select(b, b.differs(b).select(a, a.apply<Op>(b)));
}

Expr logAddExp(Expr a, Expr b, double logOfBase) {
  // Two equal infinities have no difference.
  Expr gap = a.equals(b).select(0, (a - b).apply<AbsOp>());
  return a.apply<MaximumOp>(b) + (gap * -logOfBase).apply<ExpOp>().apply<Log1pOp>() / logOfBase;
}

Object ldexp(const Call &c) {
  DType dtype = floatType(c.promoted({"self", "other"}));
  Expr x = c.operand("self", dtype);
  if (!isFloat(resultType(c["other"])))
    return c.result(compose::timesPowerOfTwo(x, c.operand("other", DType::I64)), dtype);
  // PyTorch stores this power before it multiplies.
  Expr power = x.like(2).apply<PowOp>(c.operand("other", dtype));
  return c.result(x * power.cast(dtype).cast(x.dtype()), dtype);
}

Object clamp(const Call &c) {
  DType dtype = resultType(c.all());
  Expr x = c.operand("self", dtype);
  // A value on a bound shares its gradient with a tensor, but has none if the bound is a number.
  for (auto [name, kind] : {std::pair("min", Reduction::Max), std::pair("max", Reduction::Min)}) {
    if (!c.has(name))
      continue;
    Expr bound = boundOf(c, name, dtype), limited(c.g, c.g.combine(kind, x, bound));
    x = c.g.step && !c[name].isTensor() ? x.equals(bound).select(bound, limited) : limited;
  }
  return c.result(x, dtype);
}

Object where(const Call &c) {
  DType dtype = c.promoted({"self", "other"});
  Expr a = c.operand("self", dtype), b = c.operand("other", dtype);
  return c.result(c.operand("condition", DType::Bool).select(a, b), dtype);
}

Object lerp(const Call &c) {
  DType dtype = resultType(c.all());
  Expr start = c.operand("self", dtype), end = c.operand("end", dtype);
  Expr weight = c.operand("weight", computeType(dtype));
  // Going from the nearer end makes both ends exact.
  return c.result((weight.apply<AbsOp>() < 0.5)
                      .select(start + weight * (end - start), end + (weight - 1) * (end - start)),
                  dtype);
}

template <typename Op>
Object addScaled(const Call &c) {
  DType dtype = c.promoted({"self", "tensor1", "tensor2"});
  Expr scaled = c.operand("value", computeType(dtype)) * c.operand("tensor1", dtype);
  return c.result(scaled.apply<Op>(c.operand("tensor2", dtype)) + c.operand("self", dtype), dtype);
}

Object isClose(const Call &c) {
  DType dtype = floatType(c.promoted({"self", "other"}));
  Expr a = c.operand("self", dtype), b = c.operand("other", dtype);
  Expr gap = (a - b).apply<AbsOp>();
  Expr close = a.equals(b) | (~compose::isInfinite(gap) &
                              (gap <= b.apply<AbsOp>() * c.real("rtol") + c.real("atol")));
  return c.flag("equal_nan") ? close | (a.differs(a) & b.differs(b)) : close;
}

void addNumericOps(Table &table) {
  table.startFamily("Arithmetic", ResultOrder::LikeArguments);
  table.add("add(self, other, alpha=1)", [](const Call &c) {
    return binary(c, [&](Expr a, Expr b) { return a + timesAlpha(c, b); });
  });
  table.add("sub|subtract(self, other, alpha=1)", [](const Call &c) {
    return binary(c, [&](Expr a, Expr b) { return a - timesAlpha(c, b); });
  });
  table.add("rsub(self, other, alpha=1)", [](const Call &c) {
    return binary(c, [&](Expr a, Expr b) { return b - timesAlpha(c, a); });
  });
  addBinary(table, "mul|multiply", compose::binary<MulOp>, asPromoted, asFactor);
  table.add("div|divide|true_divide(self, other, rounding_mode=None)", divide);
  addBinary(table, "floor_divide", floorDivide, asPromoted, asFactor);
  addBinary(table, "remainder",
            [](Expr a, Expr b) { return compose::floorRemainder(a, nonzeroDivisor(b)); });
  addBinary(table, "fmod", [](Expr a, Expr b) { return a.apply<RemOp>(nonzeroDivisor(b)); });
  table.add("pow(self, exponent)", [](const Call &c) { return binary(c, compose::power); });
  table.add("float_power(self, exponent)", [](const Call &c) {
    return binary(c, compose::power, [](DType) { return DType::F64; });
  });
  addBinary(table, "maximum", compose::binary<MaximumOp>);
  addBinary(table, "minimum", compose::binary<MinimumOp>);
  addBinary(table, "fmax", ignoringNan<MaximumOp>);
  addBinary(table, "fmin", ignoringNan<MinimumOp>);
  addBinary(table, "atan2|arctan2", compose::atan2, floatType);
  addBinary(table, "hypot", compose::hypotenuse);
  addBinary(table, "logaddexp", [](Expr a, Expr b) { return logAddExp(a, b, 1); });
  addBinary(table, "logaddexp2", [](Expr a, Expr b) { return logAddExp(a, b, std::numbers::ln2); });
  addBinary(table, "xlogy|special_xlogy", compose::xLogY, floatType);
  addBinary(
      table, "copysign", [](Expr a, Expr b) { return compose::withSignOf(a.apply<AbsOp>(), b); },
      floatType);
  table.add("ldexp(self, other)", ldexp);
  table.add("heaviside(self, values)", [](const Call &c) {
    return binary(c, [](Expr a, Expr b) { return a.equals(0).select(b, (a > 0).cast(a.dtype())); });
  });
  table.add("clamp|clip(self, min=None, max=None)", clamp);
  table.add("clamp_min(self, min)", clamp);
  table.add("clamp_max(self, max)", clamp);
  table.add("lerp(self, end, weight)", lerp);
  table.add("addcmul(self, tensor1, tensor2, value=1)", addScaled<MulOp>);
  table.add("addcdiv(self, tensor1, tensor2, value=1)", addScaled<DivOp>);
}

void addLogicalOps(Table &table) {
  table.startFamily("Comparisons and logic", ResultOrder::LikeArguments);
  addPredicate(table, "eq", [](Expr a, Expr b) { return a.equals(b); });
  addPredicate(table, "ne|not_equal", [](Expr a, Expr b) { return a.differs(b); });
  addPredicate(table, "lt|less", [](Expr a, Expr b) { return a < b; });
  addPredicate(table, "le|less_equal", [](Expr a, Expr b) { return a <= b; });
  addPredicate(table, "gt|greater", [](Expr a, Expr b) { return a > b; });
  addPredicate(table, "ge|greater_equal", [](Expr a, Expr b) { return a >= b; });
  table.add("isclose(self, other, rtol=1e-05, atol=1e-08, equal_nan=False)", isClose);
  using Row = std::pair<StringRef, compose::Binary>;
  for (auto [op, formula] : {Row{"and", compose::binary<AndOp>},
                             {"or", compose::binary<OrOp>},
                             {"xor", compose::binary<XorOp>}}) {
    addPredicate(table, ("bitwise_" + op + "|__" + op + "__").str(), formula);
    addPredicate(table, ("logical_" + op).str(), formula, asBool);
  }
  table.add("bitwise_not(self)", [](const Call &c) { return ~Expr(c.g, c.value("self")); });
  table.add("logical_not(self)", [](const Call &c) { return ~c.operand("self", DType::Bool); });
  addBinary(table, "bitwise_left_shift|__lshift__", compose::shiftLeft);
  addBinary(table, "bitwise_right_shift|__rshift__", compose::shiftRight);
  table.add("where(condition, self, other)", where);
  table.add("masked_fill(self, mask, value)", [](const Call &c) {
    Expr filler = c.operand("value", c.self().dtype());
    return c.operand("mask", DType::Bool).select(filler, c.value("self"));
  });
}

} // namespace

Expr boundOf(const Call &c, StringRef name, DType dtype) {
  if (!isInteger(dtype) || !c[name].isInt() || dtype == DType::I64)
    return c.operand(name, dtype);
  return {c.g, c.g.full({}, computeType(dtype),
                        std::clamp(c.real(name), lowestValue(dtype), highestValue(dtype)))};
}

void addArithmeticOps(Table &table) {
  addNumericOps(table);
  addLogicalOps(table);
}

} // namespace tcc::aten
