#include "dialect/ElementwiseOps.h"

#include "dialect/Family.h"
#include "dialect/Liberties.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;

namespace tcc {
namespace {

using Scalars = ArrayRef<Scalar>;

/// The broadcast of all operands, with the element type that `typed` share.
InferredType inferBroadcast(Operation *op, ValueRange typed) {
  if (failed(verifySameElementType(op, typed)))
    return failure();
  Sizes shape;
  for (Value operand : op->getOperands()) {
    std::optional<Sizes> wider = broadcastSizes(shape, sizesOf(operand));
    if (!wider)
      return op->emitOpError() << "cannot broadcast " << shape.format() << " with "
                               << sizesOf(operand).format();
    shape = *wider;
  }
  return typeLike(typed.front(), shape);
}

InferredType inferElementwiseType(Operation *op) { return inferBroadcast(op, op->getOperands()); }

/// Integer division traps on 0, and on -1 with the smallest dividend, so those divide by 1.
Scalar safeDivisor(Scalar divisor) {
  return select(equal(divisor, 0) | equal(divisor, -1), divisor.constant(1), divisor);
}

/// Scrambles 32 bits, with the multipliers of Chris Wellons's lowbias32.
Scalar scramble(Scalar x) {
  auto fold = [](Scalar y, int bits) { return y ^ ((y >> bits) & ((1 << (32 - bits)) - 1)); };
  return fold(fold(fold(x, 16) * 0x7feb352d, 15) * 0x846ca68b, 16);
}

Scalar asExactAs(Operation *op, Scalar result) {
  if (isExact(op))
    makeExact(Value(result).getDefiningOp());
  return result;
}

Scalar onePlusExpOfMinus(Scalar x) { return 1.0 + (-x).apply<math::ExpOp>(); }

} // namespace

Scalar AddOp::buildScalar(Scalars x) { return x[0] + x[1]; }
Scalar SubOp::buildScalar(Scalars x) { return x[0] - x[1]; }
Scalar MulOp::buildScalar(Scalars x) { return x[0] * x[1]; }
Scalar PowOp::buildScalar(Scalars x) { return x[0].apply<math::PowFOp>(x[1]); }
Scalar MaximumOp::buildScalar(Scalars x) { return maximum(x[0], x[1]); }
Scalar MinimumOp::buildScalar(Scalars x) { return minimum(x[0], x[1]); }
Scalar AndOp::buildScalar(Scalars x) { return x[0] & x[1]; }
Scalar OrOp::buildScalar(Scalars x) { return x[0] | x[1]; }
Scalar XorOp::buildScalar(Scalars x) { return x[0] ^ x[1]; }

Scalar DivOp::buildScalar(Scalars x) {
  if (x[0].isFloat())
    return x[0] / x[1];
  Scalar divisor = safeDivisor(x[1]);
  return select(equal(divisor, x[1]), x[0] / divisor, x[0] * x[1]);
}

Scalar RemOp::buildScalar(Scalars x) { return x[0] % (x[0].isFloat() ? x[1] : safeDivisor(x[1])); }

Scalar NegOp::buildScalar(Scalars x) { return -x[0]; }
Scalar AbsOp::buildScalar(Scalars x) {
  return x[0].isFloat() ? x[0].apply<math::AbsFOp>() : maximum(x[0], -x[0]);
}
Scalar FloorOp::buildScalar(Scalars x) { return x[0].apply<math::FloorOp>(); }
Scalar CeilOp::buildScalar(Scalars x) { return x[0].apply<math::CeilOp>(); }
Scalar RoundOp::buildScalar(Scalars x) { return x[0].apply<math::RoundEvenOp>(); }
Scalar SqrtOp::buildScalar(Scalars x) { return x[0].apply<math::SqrtOp>(); }
Scalar ExpOp::buildScalar(Scalars x) { return asExactAs(*this, x[0].apply<math::ExpOp>()); }
Scalar Expm1Op::buildScalar(Scalars x) { return x[0].apply<math::ExpM1Op>(); }
Scalar LogOp::buildScalar(Scalars x) { return asExactAs(*this, x[0].apply<math::LogOp>()); }
Scalar Log1pOp::buildScalar(Scalars x) { return x[0].apply<math::Log1pOp>(); }
Scalar SinOp::buildScalar(Scalars x) { return x[0].apply<math::SinOp>(); }
Scalar CosOp::buildScalar(Scalars x) { return x[0].apply<math::CosOp>(); }
Scalar AtanOp::buildScalar(Scalars x) { return x[0].apply<math::AtanOp>(); }
Scalar TanhOp::buildScalar(Scalars x) { return x[0].apply<math::TanhOp>(); }
Scalar ErfOp::buildScalar(Scalars x) { return x[0].apply<math::ErfOp>(); }

Scalar ReluOp::buildScalar(Scalars x) { return maximum(x[0], x[0].constant(0)); }
Scalar SigmoidOp::buildScalar(Scalars x) { return 1.0 / onePlusExpOfMinus(x[0]); }
Scalar SiluOp::buildScalar(Scalars x) { return x[0] / onePlusExpOfMinus(x[0]); }
Scalar GeluOp::buildScalar(Scalars x) {
  return x[0] * ((x[0] * (std::numbers::sqrt2 / 2)).apply<math::ErfOp>() * 0.5 + 0.5);
}
Scalar LeakyReluOp::buildScalar(Scalars x) { return select(x[0] > 0, x[0], x[0] * x[1]); }

Scalar DetachOp::buildScalar(Scalars x) { return x[0]; }

InferredType DropoutOp::inferType() { return inferBroadcast(*this, getOperands().take_front(2)); }

Scalar DropoutOp::buildScalar(Scalars x) {
  Scalar p = x[1], key = scramble(x[4]);
  Scalar draw = (scramble(scramble(x[2] + x[3] + key) ^ key) & 0xffffff).toFloat(p.bits());
  return x[0] * select(draw < p * 0x1p24, p.constant(0), 1.0 / (1.0 - p));
}

/// SplitMix64, by Steele, Lea and Flood, in the form that Vigna gave it.
Scalar HashOp::buildScalar(Scalars x) {
  auto number = [&](uint64_t bits) { return x[0].integer(static_cast<int64_t>(bits)); };
  auto fold = [&](Scalar y, int bits) { return y ^ ((y >> bits) & number(UINT64_MAX >> bits)); };
  Scalar state = x[0] + (x[1] + 1) * number(0x9e3779b97f4a7c15);
  return fold(fold(fold(state, 30) * number(0xbf58476d1ce4e5b9), 27) * number(0x94d049bb133111eb),
              31);
}

InferredType CompareOp::inferType() {
  InferredType type = inferElementwiseType(*this);
  if (failed(type))
    return failure();
  return tensorTypeOf(sizesOf(*type), IntegerType::get(getContext(), 1));
}

Scalar CompareOp::buildScalar(Scalars x) {
  switch (getPredicate()) {
  case Comparison::Eq:
    return equal(x[0], x[1]);
  case Comparison::Ne:
    return notEqual(x[0], x[1]);
  case Comparison::Lt:
    return x[0] < x[1];
  case Comparison::Le:
    return x[0] <= x[1];
  case Comparison::Gt:
    return x[0] > x[1];
  case Comparison::Ge:
    return x[0] >= x[1];
  }
  llvm_unreachable("unknown comparison");
}

InferredType WhereOp::inferType() { return inferBroadcast(*this, getOperands().drop_front()); }
Scalar WhereOp::buildScalar(Scalars x) { return select(x[0], x[1], x[2]); }

InferredType SaturateOp::inferType() {
  return tensorTypeOf(sizesOf(getInput()), toElementType(getContext(), DType::U8));
}
Scalar SaturateOp::buildScalar(Scalars x) {
  Scalar low = x[0].constant(0), high = x[0].constant(255);
  Scalar raised = select(x[0] > low, x[0], low);
  // The addition rounds, and leaves the integer in the lowest bits.
  return (select(raised < high, raised, high) + 0x1p23).reinterpret().toInteger(8);
}

InferredType CastOp::inferType() { return typeLike(*this, sizesOf(getInput())); }
Scalar CastOp::buildScalar(Scalars x) {
  return castElement(x[0], typeOf(getInput()).getElementType(), typeOf(*this).getElementType());
}

void addElementwiseOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/ElementwiseOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/ElementwiseOps.cpp.inc"
