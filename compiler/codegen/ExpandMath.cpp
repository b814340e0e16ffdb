#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/codegen/math/Functions.h"
#include "compiler/codegen/math/Polynomials.h"
#include "dialect/Liberties.h"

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

Value widenHalfByHand(OpBuilder &builder, Operation *op) {
  Scalar half(builder, op->getOperand(0));
  if (!half.type().isF16() || getMachine(op->getParentOfType<ModuleOp>()).widensHalves)
    return nullptr;
  return castElement(half.reinterpret(), half.type(), op->getResult(0).getType());
}

Value expand(OpBuilder &builder, Operation *op) {
  if (op->getNumResults() != 1 || !isa<Float32Type, Float64Type>(op->getResult(0).getType()))
    return nullptr;
  auto x = [&](unsigned i = 0) { return Scalar(builder, op->getOperand(i)); };
  auto needsCare = [&] { return isExact(op) && isSingle(x()); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return needsCare() ? carefulExponential(x()) : exponential(x()); })
      .Case([&](math::ExpM1Op) { return exponentialMinusOne(x()); })
      .Case([&](math::LogOp) { return needsCare() ? carefulLogarithm(x()) : logarithm(x()); })
      .Case([&](math::Log1pOp) { return logarithmOfOnePlus(x()); })
      .Case([&](math::TanhOp) { return hyperbolicTangent(x()); })
      .Case([&](math::ErfOp) { return errorFunction(x()); })
      .Case([&](math::SinOp) { return sine(x(), 0); })
      .Case([&](math::CosOp) { return sine(x(), 1); })
      .Case([&](math::AtanOp) { return arcTangent(x()); })
      .Case([&](math::PowFOp) { return power(x(), x(1)); })
      .Case([&](arith::ExtFOp) { return widenHalfByHand(builder, op); })
      .Case([&](arith::RemFOp) { return remainder(x(), x(1)); })
      .Case([&](arith::MaximumFOp) { return keepingNan(atLeast, x(), x(1)); })
      .Case([&](arith::MinimumFOp) { return keepingNan(atMost, x(), x(1)); })
      .Default(Value());
}

void eraseWithUnusedOperands(Operation *op) {
  llvm::SmallSetVector<Operation *, 4> producers;
  for (Value operand : op->getOperands())
    if (operand.hasOneUse() && operand.getDefiningOp() && isPure(operand.getDefiningOp()) &&
        operand.getDefiningOp()->getNumResults() == 1)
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
