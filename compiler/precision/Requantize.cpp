#include "compiler/precision/Requantize.h"

#include "compiler/transforms/Rewrite.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Narrow.h"
#include "dialect/PoolOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The most ops that a scale or shift is moved through.
constexpr int deepest = 10;

bool isConstantWhere(Value value, function_ref<bool(double)> holds) {
  std::optional<HostTensor> constant = getConstantView(value);
  return constant && llvm::all_of(constant->toDoubles(), holds);
}

bool isPositive(Value value) {
  return isConstantWhere(value, [](double x) { return x > 0 && std::isfinite(x); });
}

/// These commute with a positive scale.
bool isHomogeneous(Operation *op) {
  return isa_and_nonnull<AddOp, ReluOp, MaximumOp, MinimumOp>(op);
}

/// Whether the op's only purpose is to be rounded to bytes, which hides a change in its rounding.
bool feedsSaturate(Operation *op) {
  for (int depth = 0; depth < deepest && op->hasOneUse(); ++depth) {
    op = *op->user_begin();
    if (!isHomogeneous(op) && !isa<MulOp>(op))
      return isa<SaturateOp>(op);
  }
  return false;
}

bool absorbsScale(Value value, int depth) {
  Operation *op = value.getDefiningOp();
  if (!op || depth == deepest || !value.hasOneUse())
    return false;
  if (isa<MulOp>(op))
    return getConstantView(op->getOperand(1)).has_value();
  return isHomogeneous(op) && llvm::all_of(op->getOperands(), [&](Value x) {
           return getConstantView(x) ||
                  (x.getType() == value.getType() && absorbsScale(x, depth + 1));
         });
}

/// (a * s + b) * t becomes a * (s * t) + b * t, and likewise through a ReLU or a clamp.
Value distributeScale(TensorBuilder &b, Operation *op) {
  auto mul = dyn_cast<MulOp>(op);
  if (!mul || mul.getLhs().getType() != mul.getType() || !feedsSaturate(op) ||
      !absorbsScale(mul.getLhs(), 0) || !isPositive(mul.getRhs()))
    return nullptr;
  Operation *inner = mul.getLhs().getDefiningOp();
  b.location = inner->getLoc();
  SmallVector<Value> operands(inner->getOperands());
  for (Value &operand : llvm::drop_begin(operands, isa<MulOp>(inner)))
    operand = b.mul(operand, mul.getRhs());
  return b.rebuild(inner, operands);
}

/// The op that adds a constant to give `value`, if nothing else needs it.
AddOp shiftOf(Value value) {
  auto add = value.getDefiningOp<AddOp>();
  return add && value.hasOneUse() && getConstantView(add.getRhs()) ? add : nullptr;
}

/// Moves constants to the end of a sum, where they meet.
Value joinShifts(TensorBuilder &b, Operation *op) {
  if (!isa<AddOp, MulOp>(op) || !feedsSaturate(op))
    return nullptr;
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  AddOp left = shiftOf(lhs), right = shiftOf(rhs);
  bool byConstant = getConstantView(rhs).has_value();
  if (isa<MulOp>(op)) {
    // This is how bytes with a zero point are decoded.
    if (!left || !byConstant || !left.getLhs().getDefiningOp<CastOp>())
      return nullptr;
    Value scaled = b.mul(left.getLhs(), rhs);
    return b.add(scaled, b.mul(left.getRhs(), rhs));
  }
  if (!left || !(byConstant || right))
    return nullptr;
  Value sum = right ? b.add(left.getLhs(), right.getLhs()) : left.getLhs();
  return b.add(sum, b.add(left.getRhs(), right ? right.getRhs() : rhs));
}

/// Saturating rounds and clamps anyway.
Value dropClamp(TensorBuilder &b, Operation *op) {
  Operation *inner = isa<SaturateOp>(op) ? op->getOperand(0).getDefiningOp() : nullptr;
  if (!inner || !isa<ReluOp, RoundOp, MaximumOp, MinimumOp>(inner) ||
      inner->getOperand(0).getType() != op->getOperand(0).getType())
    return nullptr;
  auto isIdle = [&](double limit) { return isa<MaximumOp>(inner) ? limit <= 0.5 : limit > 254.5; };
  if (inner->getNumOperands() == 2 && !isConstantWhere(inner->getOperand(1), isIdle))
    return nullptr;
  return b.create<SaturateOp>(inner->getOperand(0));
}

/// The largest decoded value is the decoded largest byte.
Value poolNarrowValues(TensorBuilder &b, Operation *op) {
  if (!isa<MaxPool2dOp>(op))
    return nullptr;
  auto isSameInPlane = [](Value x) { return sizesOf(x).takeBack(2).count() == 1; };
  SmallVector<Operation *> decoding;
  Operation *step = op->getOperand(0).getDefiningOp();
  for (; isa_and_nonnull<AddOp, MulOp>(step); step = step->getOperand(0).getDefiningOp()) {
    Value other = step->getOperand(1);
    if (step->getOperand(0).getType() != op->getOperand(0).getType() || !isSameInPlane(other) ||
        !(isa<AddOp>(step) ? getConstantView(other).has_value() : isPositive(other)))
      return nullptr;
    decoding.push_back(step);
  }
  if (!isa_and_nonnull<CastOp>(step) || !isNarrow(dtypeOf(step->getOperand(0))))
    return nullptr;
  Value x = b.rebuild(op, step->getOperand(0));
  x = b.cast(x, dtypeOf(op->getResult(0)));
  for (Operation *later : llvm::reverse(decoding))
    x = b.rebuild(later, {x, later->getOperand(1)});
  return x;
}

} // namespace

bool absorbsScale(Value value) { return absorbsScale(value, 0); }

void simplifyRequantization(Operation *module) {
  applyRules(module, {foldConstant, hoistElementwise, poolNarrowValues, distributeScale, joinShifts,
                      dropClamp});
}

} // namespace tcc
