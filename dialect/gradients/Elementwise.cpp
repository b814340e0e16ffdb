#include "dialect/Builder.h"
#include "dialect/ElementwiseOps.h"

#include <numbers>

using namespace mlir;

namespace tcc {
namespace {

Value isZero(TensorBuilder &b, Value x) { return b.compare(Comparison::Eq, x, b.scalar(x, 0)); }
Value oneMinus(TensorBuilder &b, Value x) { return b.sub(b.scalar(x, 1), x); }

Value zeroWhere(TensorBuilder &b, Value condition, Value x) {
  return b.where(condition, b.scalar(x, 0), x);
}

/// Importers compute both sides of a `where`. The side that lost may have an infinite slope, which
/// must not turn its gradient of zero into NaN.
Value keepingZeros(TensorBuilder &b, Value g, Value gradient) {
  return zeroWhere(b, isZero(b, g), gradient);
}

/// exp(-factor * x * x)
Value bell(TensorBuilder &b, Value x, double factor) {
  return b.create<ExpOp>(b.mul(b.mul(x, x), -factor));
}

/// Equal operands get half each.
Value toWinner(TensorBuilder &b, Comparison loses, Operation *op, unsigned operand, Value g) {
  Value own = op->getOperand(operand), other = op->getOperand(1 - operand);
  return zeroWhere(b, b.compare(loses, own, other),
                   b.where(b.compare(Comparison::Eq, own, other), b.mul(g, 0.5), g));
}

} // namespace

Value AddOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return g; }

Value SubOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return operand == 0 ? g : b.create<NegOp>(g);
}

Value MulOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.mul(g, getOperand(1 - operand));
}

Value DivOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value quotient = b.div(g, getRhs());
  return keepingZeros(b, g, operand == 0 ? quotient : b.create<NegOp>(b.mul(quotient, *this)));
}

Value RemOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand == 0)
    return g;
  return b.mul(g, b.create<RoundOp>(b.div(b.sub(*this, getLhs()), getRhs())));
}

Value PowOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value x = getLhs(), n = getRhs();
  Value slope = operand == 0 ? b.mul(n, b.create<PowOp>(x, b.add(n, -1.0)))
                             : b.mul(*this, b.create<LogOp>(x));
  Value isFlat = operand == 0
                     ? isZero(b, n)
                     : b.create<AndOp>(isZero(b, x), b.compare(Comparison::Ge, n, b.scalar(n, 0)));
  return zeroWhere(b, isFlat, keepingZeros(b, g, b.mul(g, slope)));
}

Value MaximumOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return toWinner(b, Comparison::Lt, *this, operand, g);
}

Value MinimumOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return toWinner(b, Comparison::Gt, *this, operand, g);
}

Value NegOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return b.create<NegOp>(g); }

Value AbsOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value isNegative = b.compare(Comparison::Lt, getInput(), b.scalar(g, 0));
  return zeroWhere(b, isZero(b, getInput()), b.where(isNegative, b.create<NegOp>(g), g));
}

Value FloorOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return nullptr; }

Value CeilOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return nullptr; }

Value RoundOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return nullptr; }

Value DetachOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return nullptr; }

Value SqrtOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return keepingZeros(b, g, b.div(b.mul(g, 0.5), *this));
}

Value ExpOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return keepingZeros(b, g, b.mul(g, *this));
}

Value Expm1Op::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return keepingZeros(b, g, b.mul(g, b.add(*this, 1.0)));
}

Value LogOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return keepingZeros(b, g, b.div(g, getInput()));
}

Value Log1pOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return keepingZeros(b, g, b.div(g, b.add(getInput(), 1.0)));
}

Value SinOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.mul(g, b.create<CosOp>(getInput()));
}

Value CosOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.create<NegOp>(b.mul(g, b.create<SinOp>(getInput())));
}

Value AtanOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.div(g, b.add(b.mul(getInput(), getInput()), 1.0));
}

Value TanhOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.mul(g, oneMinus(b, b.mul(*this, *this)));
}

Value ErfOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.mul(g, b.mul(bell(b, getInput(), 1), 2 * std::numbers::inv_sqrtpi));
}

Value ReluOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return zeroWhere(b, b.compare(Comparison::Le, *this, b.scalar(g, 0)), g);
}

Value SigmoidOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.mul(g, b.mul(*this, oneMinus(b, *this)));
}

Value SiluOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value gate = b.create<SigmoidOp>(getInput());
  return b.mul(g, b.mul(gate, b.add(b.mul(getInput(), oneMinus(b, gate)), 1.0)));
}

Value GeluOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  constexpr double halfRoot = std::numbers::sqrt2 / 2;
  Value x = getInput(), below = b.add(b.mul(b.create<ErfOp>(b.mul(x, halfRoot)), 0.5), 0.5);
  Value density = b.mul(bell(b, x, 0.5), halfRoot * std::numbers::inv_sqrtpi);
  return b.mul(g, b.add(below, b.mul(x, density)));
}

Value LeakyReluOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value isPositive = b.compare(Comparison::Gt, getLhs(), b.scalar(g, 0));
  return b.where(isPositive, operand == 0 ? g : b.scalar(g, 0), b.mul(g, getOperand(1 - operand)));
}

Value DropoutOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand > 0)
    return nullptr;
  return b.create<DropoutOp>(g, getP(), getRow(), getColumn(), getKey());
}

Value WhereOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value zero = b.scalar(g, 0);
  return b.where(getCondition(), operand == 1 ? g : zero, operand == 1 ? zero : g);
}

Value CastOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  // The gradient of a 16-bit float is kept in f32.
  return b.cast(g, dtypeOf(getInput()) == DType::F64 ? DType::F64 : DType::F32);
}

} // namespace tcc
