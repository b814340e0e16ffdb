#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/Liberties.h"
#include "dialect/LinearOps.h"
#include "dialect/PoolOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_SIMPLIFYPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

Value moveConstantRight(TensorBuilder &b, Operation *op) {
  if (!isa<AddOp, MulOp, MaximumOp, MinimumOp>(op) || !getConstantView(op->getOperand(0)) ||
      getConstantView(op->getOperand(1)))
    return nullptr;
  return b.rebuild(op, {op->getOperand(1), op->getOperand(0)});
}

Value undoWidening(TensorBuilder &, Operation *op) {
  auto widening = isa<CastOp>(op) ? op->getOperand(0).getDefiningOp<CastOp>() : nullptr;
  if (!widening || widening.getInput().getType() != op->getResult(0).getType())
    return nullptr;
  DType narrow = dtypeOf(widening.getInput()), wide = dtypeOf(widening);
  bool losesNothing = isFloat(narrow) == isFloat(wide);
  return losesNothing && elementSize(wide) > elementSize(narrow) ? widening.getInput() : Value();
}

Value expandPower(TensorBuilder &b, Value x, double exponent) {
  double magnitude = std::abs(exponent);
  if (magnitude != 0.5 && magnitude != 1 && magnitude != 2 && magnitude != 3)
    return nullptr;
  Value power = magnitude == 0.5 ? b.create<SqrtOp>(x) : x;
  for (int factors = 1; factors < magnitude; ++factors)
    power = b.mul(power, x);
  return exponent < 0 ? b.reciprocal(power) : power;
}

bool leavesUnchanged(Operation *op, double rhs) {
  if (!isa<AddOp, SubOp>(op))
    return rhs == 1;
  // Adding 0 turns -0 into 0, and so does subtracting -0.
  return rhs == 0 && (!isFloat(dtypeOf(op->getResult(0))) || std::signbit(rhs) == isa<AddOp>(op));
}

Value simplifyWithSplat(TensorBuilder &b, Operation *op) {
  Sizes shape = sizesOf(op->getResult(0));
  if (auto where = dyn_cast<WhereOp>(op))
    if (std::optional<double> condition = getSplat(where.getCondition()))
      return b.broadcast(*condition != 0 ? where.getIfTrue() : where.getIfFalse(), shape);

  if (!isa<AddOp, SubOp, MulOp, DivOp, PowOp>(op))
    return nullptr;
  std::optional<double> constant = getSplat(op->getOperand(1));
  if (!constant)
    return nullptr;
  Value x = op->getOperand(0), result;
  int exponent = 0;
  if (leavesUnchanged(op, *constant))
    result = x;
  else if (isa<PowOp>(op))
    result = expandPower(b, x, *constant);
  else if (isa<DivOp>(op) && isFloat(dtypeOf(x)) && std::frexp(*constant, &exponent) == 0.5 &&
           std::abs(exponent) < 64)
    result = b.mul(x, 1 / *constant);
  return result ? b.broadcast(result, shape) : nullptr;
}

/// An elementwise op broadcasts by itself, and so may have far fewer elements to compute.
Value broadcastAfterwards(TensorBuilder &b, Operation *op) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands()) {
    auto broadcast = operand.getDefiningOp<BroadcastOp>();
    operands.push_back(broadcast ? broadcast.getInput() : operand);
  }
  if (!isa<Elementwise>(op) || llvm::equal(operands, op->getOperands()))
    return nullptr;
  return b.broadcast(b.rebuild(op, operands), sizesOf(op->getResult(0)));
}

Value foldPaddingIntoWindow(TensorBuilder &b, Operation *op) {
  auto pool = dyn_cast<MaxPool2dOp>(op);
  if (!(hasWindows(op) && isa<Product>(op)) && (!pool || pool.getCeilMode()))
    return nullptr;
  auto pad = op->getOperand(0).getDefiningOp<PadOp>();
  if (!pad || getSplat(pad.getValue()) != cast<Windowed>(op).getPaddingValue() ||
      isEmpty(pad.getInput()) || !pad.getLow().isFixed() || !pad.getHigh().isFixed())
    return nullptr;
  Shape low = pad.getLow().fixed(), high = pad.getHigh().fixed();
  Shape padding(op->getAttrOfType<DenseI64ArrayAttr>("padding").asArrayRef());
  for (auto [total, added] : llvm::zip(padding, std::array{low[2], low[3], high[2], high[3]})) {
    // A wide border is better stored; `tcc-decompose` draws the line.
    if (added < 0 || added > 8)
      return nullptr;
    total += added;
  }
  if (low[0] != 0 || low[1] != 0 || high[0] != 0 || high[1] != 0)
    return nullptr;
  SmallVector<Value> operands(op->getOperands());
  operands.front() = pad.getInput();
  return withPadding(b, op, operands, padding);
}

/// concat(a, b, c) becomes concat(concat(a, b), c) if that exists, so a growing list of features
/// is built in place once and not copied again at each step.
Value extendEarlierConcat(TensorBuilder &b, Operation *op) {
  auto concat = dyn_cast<ConcatOp>(op);
  if (!concat)
    return nullptr;
  OperandRange parts = concat.getInputs();
  for (Operation *user : parts.front().getUsers()) {
    auto earlier = dyn_cast<ConcatOp>(user);
    if (!earlier || earlier.getDim() != concat.getDim() || !earlier->isBeforeInBlock(op))
      continue;
    size_t shared = earlier.getInputs().size();
    if (shared < 2 || shared >= parts.size() ||
        !llvm::equal(earlier.getInputs(), parts.take_front(shared)))
      continue;
    SmallVector<Value> shorter{earlier};
    llvm::append_range(shorter, parts.drop_front(shared));
    return b.concat(shorter, concat.getDim());
  }
  return nullptr;
}

/// Softmax ends by scaling each row, which is cheaper on the narrower product that follows it.
Value scaleRowsAfterProduct(TensorBuilder &b, Operation *op) {
  auto matmul = dyn_cast<MatmulOp>(op);
  auto mul = matmul && !isExact(op) ? matmul.getLhs().getDefiningOp<MulOp>() : nullptr;
  if (!mul || !mul->hasOneUse() || !mul.getLhs().getDefiningOp<ExpOp>() ||
      mul.getLhs().getType() != mul.getType() || !mul.getRhs().getDefiningOp<DivOp>() ||
      rankOf(mul.getRhs()) == 0 || sizesOf(mul.getRhs()).back() != 1)
    return nullptr;
  return b.mul(b.matmul(mul.getLhs(), matmul.getRhs()), mul.getRhs());
}

struct Simplify : impl::SimplifyPassBase<Simplify> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    applyRules(getOperation(),
               {foldConstant, recognizeAttention, undoWidening, moveConstantRight,
                simplifyWithSplat, broadcastAfterwards, foldScaleOrShift, foldPaddingIntoWindow,
                hoistElementwise, extendEarlierConcat, scaleRowsAfterProduct});
  }
};

} // namespace
} // namespace tcc
