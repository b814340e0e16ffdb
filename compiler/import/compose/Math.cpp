#include "compiler/import/compose/Math.h"

#include "dialect/ElementwiseOps.h"
#include "dialect/Liberties.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace tcc::compose {
namespace {

using Operand = Expr::Operand;
constexpr double pi = std::numbers::pi;
/// Beyond this, adding one to a square changes nothing even in f64.
constexpr double huge = 1e9;

Expr compare(Comparison predicate, Expr a, Operand b) {
  return {a.builder(), a.builder().compare(predicate, a, a.like(b))};
}

/// Whether a truncating division left a remainder on the wrong side of zero for flooring.
Expr wasRoundedUp(Expr remainder, Expr divisor) {
  return remainder.differs(0) & (remainder < 0).apply<XorOp>(divisor < 0);
}

int64_t bitsOf(Expr x) { return 8 * elementSize(x.dtype()); }

Expr powerOfTwo(Expr bits, int64_t highest) {
  GraphBuilder &g = bits.builder();
  llvm::SmallVector<int64_t, 64> powers;
  for (int64_t bit = 0; bit <= highest; ++bit)
    powers.push_back(static_cast<int64_t>(uint64_t{1} << bit));
  Expr positions = clamp(bits, 0, highest).cast(DType::I64);
  return Expr(g, g.take(g.intConstant({highest + 1}, powers), 0, positions)).cast(bits.dtype());
}

Expr repeatedProduct(Expr base, int64_t count) {
  if (count == 1)
    return base;
  Expr half = repeatedProduct(base, count / 2);
  return count % 2 ? half * half * base : half * half;
}

Expr integerPower(Expr base, Expr exponent) {
  // A negative exponent leaves something only of 1 and -1, which the same loop handles.
  Expr result = ((exponent < 0) & base.apply<AbsOp>().differs(1)).select(0, base.like(1));
  Expr rest = exponent.apply<AbsOp>();
  for (int64_t bit = 1; bit < bitsOf(base); ++bit) {
    result = (rest & 1).equals(1).select(result * base, result);
    base = base * base;
    rest = rest / 2;
  }
  return result;
}

} // namespace

Expr Expr::like(Operand b) const {
  if (b.extent && !b.extent->isFixed())
    return {*g, g->cast(g->extent(*b.extent), dtype())};
  return {*g, b.value ? b.value : g->scalar(value, b.extent ? b.extent->fixed() : b.number)};
}

Expr Expr::operator<(Operand b) const { return compare(Comparison::Lt, *this, b); }
Expr Expr::operator<=(Operand b) const { return compare(Comparison::Le, *this, b); }
Expr Expr::operator>(Operand b) const { return compare(Comparison::Gt, *this, b); }
Expr Expr::operator>=(Operand b) const { return compare(Comparison::Ge, *this, b); }
Expr Expr::equals(Operand b) const { return compare(Comparison::Eq, *this, b); }
Expr Expr::differs(Operand b) const { return compare(Comparison::Ne, *this, b); }

Expr Expr::select(Operand a, Operand b) const {
  Expr typed(*g, a.value ? a.value : b.value);
  Expr ifTrue = typed.like(a), ifFalse = typed.like(b);
  return {*g, g->where(value, ifTrue, ifFalse)};
}

Expr convert(Expr x, DType from, DType to) {
  auto widening = mlir::Value(x).getDefiningOp<CastOp>();
  bool isRounded =
      widening && dtypeOf(widening.getInput()) == from && !widening->hasAttr(optionalRoundingAttr);
  if (isFloat(from) && !isRounded)
    x = x.cast(from).cast(computeType(from));
  return x.cast(to);
}

Expr clamp(Expr x, Operand low, Operand high) {
  if (x.builder().step)
    return (x >= high).select(high, (x <= low).select(low, x));
  return x.apply<MaximumOp>(low).apply<MinimumOp>(high);
}

Expr reciprocal(Expr x) { return x.like(1) / x; }
Expr rsqrt(Expr x) { return reciprocal(x.apply<SqrtOp>()); }
Expr sign(Expr x) { return (x > 0).select(1, (x < 0).select(-1, x.like(0))); }
Expr truncate(Expr x) { return (x < 0).select(x.apply<CeilOp>(), x.apply<FloorOp>()); }
Expr isInfinite(Expr x) { return x.apply<AbsOp>().equals(INFINITY); }
Expr signBit(Expr x) { return isFloat(x.dtype()) ? (x < 0) | (reciprocal(x) < 0) : x < 0; }
Expr withSignOf(Expr magnitude, Expr x) { return signBit(x).select(-magnitude, magnitude); }
Expr xLogY(Expr x, Expr y) { return (x.equals(0) & y.equals(y)).select(0, x * y.apply<LogOp>()); }

Expr floorRemainder(Expr a, Expr b) {
  Expr remainder = a.apply<RemOp>(b);
  return wasRoundedUp(remainder, b).select(remainder + b, remainder);
}

Expr floorDivide(Expr a, Expr b) {
  Expr remainder = a.apply<RemOp>(b);
  Expr correction = wasRoundedUp(remainder, b).cast(a.dtype());
  if (!isFloat(a.dtype()))
    return a / b - correction;
  // Flooring a / b itself would make 1 // 0.1 ten, where Python and PyTorch give nine.
  Expr quotient = ((a - remainder) / b - correction).apply<RoundOp>();
  return b.equals(0).select(a / b, quotient.equals(0).select(a / b * 0, quotient));
}

Expr power(Expr base, Expr exponent) {
  GraphBuilder &g = base.builder();
  std::optional<HostTensor> known;
  if (isOneElement(exponent) && rankOf(exponent) <= rankOf(base))
    known = g.tryEvaluate(exponent);
  double number = known ? known->toDoubles()[0] : NAN;
  bool isReal = isFloat(base.dtype());
  if (number == 0)
    return {g, g.full(sizesOf(base), base.dtype(), 1)};
  if (number == std::floor(number) && number >= 1 && number <= (isReal ? 4 : 64))
    return repeatedProduct(base, static_cast<int64_t>(number));
  if (!isReal)
    return integerPower(base, exponent);
  if (number == -1 || number == -2)
    return reciprocal(repeatedProduct(base, static_cast<int64_t>(-number)));
  if (std::abs(number) == 0.5)
    return number > 0 ? base.apply<SqrtOp>() : rsqrt(base);
  return base.apply<PowOp>(exponent);
}

Expr logarithm(Expr x, double base) {
  auto quotient = [&](Expr y) { return y.apply<LogOp>() / std::log(base); };
  if (x.dtype() == DType::F32)
    return quotient(x.cast(DType::F64)).cast(DType::F32);
  // The nearest power is divided out, if it is one that an f64 holds.
  double highest = std::floor(std::log(DBL_MAX / 2) / std::log(base));
  Expr whole = clamp(quotient(x).apply<RoundOp>(), -highest, highest);
  return whole + quotient(x / x.like(base).apply<PowOp>(whole));
}

Expr timesPowerOfTwo(Expr x, Expr exponent) {
  // Three factors span the whole range of f64, and none of them leaves it.
  Expr total = clamp(exponent.cast(DType::I64), -2200, 2200), third = total / 3;
  Expr wide = x.cast(DType::F64);
  auto twoTo = [&](Expr n) { return wide.like(2).apply<PowOp>(n.cast(DType::F64)); };
  Expr factor = twoTo(third);
  return (wide * factor * factor * twoTo(total - third * 2)).cast(x.dtype());
}

Expr hypotenuse(Expr a, Expr b) {
  Expr x = a.cast(DType::F64), y = b.cast(DType::F64), scale = x.like(1);
  if (a.dtype() == DType::F64) {
    // A power of two keeps the squares in range, and rounds nothing.
    Expr size = x.apply<AbsOp>().apply<MaximumOp>(y.apply<AbsOp>());
    scale = (size > 0x1p500).select(0x1p-600, (size < 0x1p-500).select(0x1p600, scale));
  }
  x = x * scale;
  y = y * scale;
  Expr length = ((x * x + y * y).apply<SqrtOp>() / scale).cast(a.dtype());
  return (isInfinite(a) | isInfinite(b)).select(INFINITY, length);
}

Expr shiftLeft(Expr x, Expr bits) {
  return ((bits < 0) | (bits >= bitsOf(x))).select(0, x * powerOfTwo(bits, bitsOf(x) - 1));
}

Expr shiftRight(Expr x, Expr bits) {
  Expr onlySign = -(x < 0).cast(x.dtype());
  return ((bits < 0) | (bits >= bitsOf(x) - 1))
      .select(onlySign, floorDivide(x, powerOfTwo(bits, bitsOf(x) - 2)));
}

Expr tan(Expr x) { return x.apply<SinOp>() / x.apply<CosOp>(); }
Expr asin(Expr x) { return (x / ((x.like(1) - x) * (x + 1)).apply<SqrtOp>()).apply<AtanOp>(); }
Expr acos(Expr x) { return ((x.like(1) - x) / (x + 1)).apply<SqrtOp>().apply<AtanOp>() * 2; }

Expr atan2(Expr y, Expr x) {
  Expr height = y.apply<AbsOp>(), width = x.apply<AbsOp>();
  // The quotient of two zeros, or of two infinities, would be NaN.
  Expr slope = height.equals(width).select((height > 0).cast(y.dtype()), height / width);
  Expr angle = slope.apply<AtanOp>();
  return withSignOf(signBit(x).select(angle.like(pi) - angle, angle), y);
}

Expr sinh(Expr x) {
  // Unlike `abs`, this has a slope at zero.
  Expr size = withSignOf(x, x);
  Expr grown = size.apply<Expm1Op>();
  return withSignOf((size > 20).select(cosh(x), (grown + grown / (grown + 1)) * 0.5), x);
}

Expr cosh(Expr x) {
  // exp(x) overflows a little before its half does.
  Expr size = x.apply<AbsOp>(), root = (size * 0.5).apply<ExpOp>();
  // Written as one plus a square, it cannot round to less than one.
  Expr grown = size.apply<Expm1Op>();
  return (size > 20).select(root * 0.5 * root, grown * grown / (grown + 1) * 0.5 + 1);
}

Expr asinh(Expr x) {
  Expr size = withSignOf(x, x), square = x * x;
  Expr small = (size + square / ((square + 1).apply<SqrtOp>() + 1)).apply<Log1pOp>();
  return withSignOf((size > huge).select(size.apply<LogOp>() + std::numbers::ln2, small), x);
}

Expr acosh(Expr x) {
  Expr small = (x - 1 + (x - 1).apply<SqrtOp>() * (x + 1).apply<SqrtOp>()).apply<Log1pOp>();
  return (x > huge).select(x.apply<LogOp>() + std::numbers::ln2, small);
}

Expr atanh(Expr x) { return (x.apply<Log1pOp>() - (-x).apply<Log1pOp>()) * 0.5; }

Expr hardSigmoid(Expr x, double slope, double offset) { return clamp(x * slope + offset, 0, 1); }
Expr hardSwish(Expr x) { return x * hardSigmoid(x); }

Expr elu(Expr x, double alpha, double scale, double inputScale) {
  Expr negative = (inputScale == 1 ? x : x * inputScale).apply<Expm1Op>() * (alpha * scale);
  return (x > 0).select(scale == 1 ? x : x * scale, negative);
}

Expr softplus(Expr x) {
  return x.apply<MaximumOp>(0) + (-x.apply<AbsOp>()).apply<ExpOp>().apply<Log1pOp>();
}

Expr mish(Expr x) {
  // tanh(log(1 + e)) is n / (n + 2) for n = e * (e + 2), which takes one exponential.
  Expr e = x.apply<MinimumOp>(20).apply<ExpOp>();
  Expr n = e * (e + 2);
  return x * (n / (n + 2));
}

Expr geluTanh(Expr x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  const double scale = 2 * std::sqrt(2 / pi);
  return x * (x * (x * x * (0.044715 * scale) + scale)).apply<SigmoidOp>();
}

} // namespace tcc::compose
