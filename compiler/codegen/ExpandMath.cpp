// A compiled model links no libm, and a call would leave the vector registers anyway. Each function
// here is good to a few units in the last place, in f32 and f64.

#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/lowering/LinalgBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

using std::numbers::pi;

bool isSingle(Scalar x) { return x.bits() == 32; }
Scalar magnitude(Scalar x) { return x.apply<math::AbsFOp>(); }
Scalar withSignOf(Scalar value, Scalar x) { return value.apply<math::CopySignOp>(x); }
Scalar isWhole(Scalar x) { return equal(x.apply<math::FloorOp>(), x); }
Scalar scaleAdd(Scalar x, double factor, Scalar y) { return multiplyAdd(x, x.constant(factor), y); }

/// One instruction each, and a NaN in `x` stays.
Scalar atLeast(Scalar x, Scalar low) { return select(x < low, low, x); }
Scalar atMost(Scalar x, Scalar high) { return select(high < x, high, x); }
Scalar within(Scalar x, double low, double high) {
  return atMost(atLeast(x, x.constant(low)), x.constant(high));
}

/// The coefficients start at the constant term.
Scalar polynomial(Scalar x, ArrayRef<double> coefficients) {
  Scalar sum = x.constant(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, x.constant(coefficient));
  return sum;
}

Scalar series(Scalar x, int terms, function_ref<double(int)> coefficient) {
  return polynomial(x, llvm::map_to_vector(llvm::seq(terms), coefficient));
}

double factorial(int n) { return n <= 1 ? 1 : n * factorial(n - 1); }

// ln 2 in two parts, the first short enough for its multiples to be exact.
constexpr double ln2High = 0x1.62ep-1;
constexpr double ln2Low = 3.1946184945309415e-05;

/// 2 exp(r) in f32, for r within half of ln 2.
constexpr std::array<double, 6> twiceExponential = {2,          1.999999414,  0.999982982,
                                                    0.33335273, 0.0837959642, 0.01658063108};

/// Results below the smallest normal number become zero.
Scalar exponential(Scalar x) {
  bool single = isSingle(x);
  x = single ? within(x, -87.3, 89) : within(x, -708.3, 710);
  // Adding this rounds to an integer n, and leaves the exponent of 2^(n - 1) in the low bits.
  double magic = single ? 0x1.8p23 + 126 : 0x1.8p52 + 1022;
  Scalar shifted = scaleAdd(x, std::numbers::log2e, x.constant(magic));
  Scalar n = shifted - magic;
  Scalar r = scaleAdd(n, -ln2Low, scaleAdd(n, -ln2High, x));
  Scalar twice = single ? polynomial(r, twiceExponential)
                        : series(r, 14, [](int k) { return 2 / factorial(k); });
  return twice * (shifted.reinterpret() << (single ? 23 : 52)).reinterpret();
}

/// 1 + exp(-x) in f32, the heart of a sigmoid, in as few instructions as can be.
Scalar logisticDenominator(Scalar x, bool hasFma) {
  constexpr double magic = 0x1.8p23 + 126;
  x = within(x, -89, 87.3);
  Scalar shifted = scaleAdd(x, -std::numbers::log2e, x.constant(magic)), n = shifted - magic;
  Scalar r =
      hasFma ? scaleAdd(n, std::numbers::ln2, x) : scaleAdd(n, ln2Low, scaleAdd(n, ln2High, x));
  Scalar twice = series(r, 6, [](int k) { return (k % 2 ? -1 : 1) * twiceExponential[k]; });
  return multiplyAdd(twice, (shifted.reinterpret() << 23).reinterpret(), x.constant(1));
}

Scalar exponentialMinusOne(Scalar x) {
  Scalar near = x * series(x, isSingle(x) ? 8 : 15, [](int k) { return 1 / factorial(k + 1); });
  return select(magnitude(x) < 0.5, near, exponential(x) - 1);
}

Scalar logarithm(Scalar x) {
  bool single = isSingle(x);
  int fraction = single ? 23 : 52;
  Scalar subnormal = x < (single ? 0x1p-126 : 0x1p-1022);
  Scalar bits = select(subnormal, x * 0x1p60, x).reinterpret();
  // x = m * 2^e, with m between the square roots of a half and of two.
  Scalar e = (bits - x.constant(std::numbers::sqrt2 / 2).reinterpret()) >> fraction;
  Scalar m = (bits - (e << fraction)).reinterpret();
  Scalar n = e.toInteger(32).toFloat(x.bits()) - select(subnormal, x.constant(60), x.constant(0));
  Scalar s = (m - 1) / (m + 1);
  Scalar logM = s * series(s * s, single ? 5 : 11, [](int k) { return 2.0 / (2 * k + 1); });
  Scalar result = scaleAdd(n, ln2High, scaleAdd(n, ln2Low, logM));
  Scalar edge = select(equal(x, 0), x.constant(-INFINITY), select(x > 0, x, x.constant(NAN)));
  return select((x > 0) & (x < INFINITY), result, edge);
}

Scalar logarithmOfOnePlus(Scalar x) {
  // The quotient undoes the rounding of the sum.
  Scalar sum = x + 1;
  return select(equal(sum, 1) | equal(sum, INFINITY), x, logarithm(sum) * (x / (sum - 1)));
}

Scalar hyperbolicTangent(Scalar x) {
  if (!isSingle(x)) {
    Scalar grown = exponentialMinusOne(2.0 * atMost(magnitude(x), x.constant(20)));
    return withSignOf(grown / (grown + 2), x);
  }
  Scalar t = x * x;
  Scalar ratio = x *
                 polynomial(t, {1, 0.133810198, 0.00349558127, 2.06089704e-05, 1.33545072e-08}) /
                 polynomial(t, {1, 0.467143354, 0.025876956, 0.000328562365, 7.77649501e-07});
  return select(t > 64, withSignOf(x.constant(1), x), ratio);
}

// In f32, erf(x) / x is a quotient of polynomials in x * x, up to the square at which erf is one.
constexpr std::array<double, 6> erfAbove = {1.12837915,    0.189668693,    0.0526683127,
                                            0.00373842207, 0.000285063163, 2.06644863e-06};
constexpr std::array<double, 6> erfBelow = {
    1, 0.501422284, 0.113819715, 0.0149144291, 0.00115739326, 3.82698174e-05};
constexpr double erfIsOne = 13.5;

Scalar errorFunction(Scalar x) {
  Scalar t = x * x, one = withSignOf(x.constant(1), x);
  if (!isSingle(x)) {
    Scalar sum = series(t, 110, [](int k) { return std::tgamma(1.5) / std::tgamma(k + 1.5); });
    return select(t > 36, one, x * (2 * std::numbers::inv_sqrtpi) * exponential(-t) * sum);
  }
  return select(t > erfIsOne, one, x * polynomial(t, erfAbove) / polynomial(t, erfBelow));
}

/// GELU in f32, with its constant factors moved into the coefficients.
Scalar gelu(Scalar x) {
  Scalar t = x * x;
  auto scaled = [&](ArrayRef<double> coefficients, double factor) {
    return series(t, 6,
                  [&](int k) { return std::ldexp(coefficients[k], 5 - k) / erfBelow[5] * factor; });
  };
  Scalar ratio = scaled(erfAbove, std::numbers::sqrt2 / 4) / scaled(erfBelow, 1);
  return x * select(t > 2 * erfIsOne, within(x, 0, 1), multiplyAdd(x, ratio, x.constant(0.5)));
}

/// sin(x + quarterTurns * pi / 2), accurate while |x| is below about 1e9.
Scalar sine(Scalar x, int quarterTurns) {
  Scalar wide = x.toFloat(64);
  Scalar turns = (wide * (1 / pi) + 0.5 * quarterTurns).apply<math::RoundEvenOp>();
  Scalar r = wide, multiple = turns - 0.5 * quarterTurns;
  constexpr double first = 0x1.921fbp+1, second = 0x1.5110bp-21;
  for (double part : {first, second, pi - first - second, 1.2246467991473532e-16})
    r = scaleAdd(multiple, -part, r);
  r = within(r, -1.6, 1.6);
  Scalar value = r * series(r * r, isSingle(x) ? 7 : 12,
                            [](int k) { return (k % 2 ? -1 : 1) / factorial(2 * k + 1); });
  return select(isWhole(turns * 0.5), value, -value).toFloat(x.bits());
}

Scalar arcTangent(Scalar x) {
  Scalar a = magnitude(x), large = a > 1;
  Scalar t = select(large, 1.0 / a, a), middle = t > std::numbers::sqrt2 - 1;
  t = select(middle, (t - 1) / (t + 1), t);
  Scalar angle = t * series(t * t, isSingle(x) ? 9 : 21,
                            [](int k) { return (k % 2 ? -1.0 : 1.0) / (2 * k + 1); });
  angle = select(middle, angle + pi / 4, angle);
  return withSignOf(select(large, pi / 2 - angle, angle), x);
}

Scalar power(Scalar base, Scalar exponent) {
  Scalar x = base.toFloat(64), y = exponent.toFloat(64);
  Scalar result = exponential(y * logarithm(magnitude(x)));
  result = select(equal(magnitude(x), 1) & (magnitude(y) >= 0), x.constant(1), result);
  result = select(isWhole(x) & isWhole(y) & (y > 0), result.apply<math::RoundEvenOp>(), result);
  Scalar odd = isWhole(y) ^ isWhole(y * 0.5);
  result = select(odd, withSignOf(result, x), result);
  Scalar undefined = (x < 0) & (x > -INFINITY) & notEqual(y.apply<math::FloorOp>(), y);
  result = select(undefined, x.constant(NAN), result);
  return select(equal(y, 0) | equal(x, 1), x.constant(1), result).toFloat(base.bits());
}

/// Exact for f32, by long division in f64 with digits of 24 bits; for f64, while the quotient is
/// small.
Scalar remainder(Scalar dividend, Scalar divisor) {
  Scalar r = magnitude(dividend).toFloat(64), y = magnitude(divisor).toFloat(64);
  for (int shift = isSingle(dividend) ? 264 : 0; shift >= 0; shift -= 24) {
    Scalar unit = y * std::ldexp(1.0, shift);
    r = multiplyAdd((r / unit).apply<math::FloorOp>(), -unit, r);
  }
  r = select(r < 0, r + y, r);
  return select(magnitude(dividend) < magnitude(divisor), dividend,
                withSignOf(r.toFloat(dividend.bits()), dividend));
}

/// The instruction keeps a NaN in `a`; one in `b` is spread over the result's bits.
Scalar keepingNan(Scalar (*limit)(Scalar, Scalar), Scalar a, Scalar b) {
  Scalar result = limit(a, b);
  if (APFloat constant(0.0); matchPattern(b, m_ConstantFloat(&constant)) && !constant.isNaN())
    return result;
  return (result.reinterpret() | isNan(b).toInteger(b.bits())).reinterpret();
}

/// Whole activations, as their formulas are written in the dialect, that have a shorter expansion.
Value expandActivation(OpBuilder &builder, Operation *op) {
  using matchers::m_Any;
  if (op->getNumResults() != 1 || !op->getResult(0).getType().isF32())
    return nullptr;
  Value x;
  if (matchPattern(
          op, m_Op<arith::AddFOp>(m_OneFloat(), m_Op<math::ExpOp>(m_Op<arith::NegFOp>(m_Any(&x))))))
    return logisticDenominator({builder, x}, getMachine(op->getParentOfType<ModuleOp>()).hasFma);
  APFloat root(0.0), factor(0.0), shift(0.0);
  auto erf = m_Op<math::ErfOp>(m_Op<arith::MulFOp>(m_Any(&x), m_ConstantFloat(&root)));
  auto share = m_Op<arith::AddFOp>(m_Op<arith::MulFOp>(erf, m_ConstantFloat(&factor)),
                                   m_ConstantFloat(&shift));
  if (matchPattern(op, m_Op<arith::MulFOp>(m_Any(), share)) && op->getOperand(0) == x &&
      root.isExactlyValue(std::numbers::sqrt2 / 2) && factor.isExactlyValue(0.5) &&
      shift.isExactlyValue(0.5))
    return gelu({builder, x});
  return nullptr;
}

Value expand(OpBuilder &builder, Operation *op) {
  auto x = [&](unsigned i = 0) { return Scalar(builder, op->getOperand(i)); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return exponential(x()); })
      .Case([&](math::ExpM1Op) { return exponentialMinusOne(x()); })
      .Case([&](math::LogOp) { return logarithm(x()); })
      .Case([&](math::Log1pOp) { return logarithmOfOnePlus(x()); })
      .Case([&](math::TanhOp) { return hyperbolicTangent(x()); })
      .Case([&](math::ErfOp) { return errorFunction(x()); })
      .Case([&](math::SinOp) { return sine(x(), 0); })
      .Case([&](math::CosOp) { return sine(x(), 1); })
      .Case([&](math::AtanOp) { return arcTangent(x()); })
      .Case([&](math::PowFOp) { return power(x(), x(1)); })
      .Case([&](arith::RemFOp) { return remainder(x(), x(1)); })
      .Case([&](arith::MaximumFOp) { return keepingNan(atLeast, x(), x(1)); })
      .Case([&](arith::MinimumFOp) { return keepingNan(atMost, x(), x(1)); })
      .Default(Value());
}

void eraseWithUnusedOperands(Operation *op) {
  llvm::SmallSetVector<Operation *, 4> producers;
  for (Value operand : op->getOperands())
    if (operand.hasOneUse() && operand.getDefiningOp())
      producers.insert(operand.getDefiningOp());
  op->erase();
  for (Operation *producer : producers)
    eraseWithUnusedOperands(producer);
}

struct ExpandMath : impl::ExpandMathPassBase<ExpandMath> {
  void runOnOperation() override {
    OpBuilder builder(&getContext());
    for (auto rule : {expandActivation, expand})
      getOperation().getBodyRegion().walk([&](Operation *op) {
        builder.setInsertionPoint(op);
        if (Value result = rule(builder, op)) {
          op->getResult(0).replaceAllUsesWith(result);
          eraseWithUnusedOperands(op);
        }
      });
  }
};

} // namespace
} // namespace tcc
