// Finds attention over a cache that a model has written out as products and a softmax. As one op,
// it reads only the part of the cache that its mask lets through.

#include "compiler/transforms/Rewrite.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"
#include "dialect/StateOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// A score that is replaced by so low a number could as well be added to it.
constexpr double lowestScore = -1e30;
constexpr int64_t mostStepsToProduct = 6;

/// The factor by which `op` multiplies its first operand, if it does only that.
std::optional<double> factorOf(Operation *op) {
  if (!isa_and_nonnull<MulOp, DivOp>(op) ||
      op->getOperand(0).getType() != op->getResult(0).getType())
    return std::nullopt;
  std::optional<double> number = getSplat(op->getOperand(1));
  if (!number || !(*number > 0) || std::isinf(*number))
    return std::nullopt;
  return isa<MulOp>(op) ? *number : 1 / *number;
}

/// Skips any factors of `x`, and multiplies `scale` by them.
Value beforeScaling(Value x, double &scale) {
  for (; std::optional<double> factor = factorOf(x.getDefiningOp());
       x = x.getDefiningOp()->getOperand(0))
    scale *= *factor;
  return x;
}

/// The uses that lead from a product with cached keys to `scores`, by scaling and masking.
std::optional<SmallVector<OpOperand *>> pathFromProduct(Value scores, int64_t steps) {
  Operation *op = scores.getDefiningOp();
  if (double scale = 1;
      isa_and_nonnull<MatmulOp>(op) && findState(beforeScaling(op->getOperand(1), scale)))
    return SmallVector<OpOperand *>();
  if (steps == 0 || !isa_and_nonnull<AddOp, MulOp, DivOp, WhereOp>(op))
    return std::nullopt;
  for (OpOperand &use : op->getOpOperands()) {
    unsigned index = use.getOperandNumber();
    bool leadsOn = isa<WhereOp>(op)
                       ? index > 0 && getSplat(op->getOperand(3 - index)).value_or(0) < lowestScore
                       : isa<AddOp>(op) || (index == 0 && factorOf(op));
    if (!leadsOn || use.get().getType() != scores.getType() || !use.get().hasOneUse())
      continue;
    if (auto path = pathFromProduct(use.get(), steps - 1)) {
      path->push_back(&use);
      return path;
    }
  }
  return std::nullopt;
}

/// Exporters follow the softmax with zeros for its NaN, which is what attention gives anyway.
Value beforeClearingNan(Value weights) {
  auto where = weights.getDefiningOp<WhereOp>();
  auto test = where ? where.getCondition().getDefiningOp<CompareOp>() : nullptr;
  bool clears = test && test.getPredicate() == Comparison::Ne && getSplat(where.getIfTrue()) == 0 &&
                llvm::all_equal({test.getLhs(), test.getRhs(), where.getIfFalse()});
  return clears ? where.getIfFalse() : weights;
}

} // namespace

Value recognizeAttention(TensorBuilder &b, Operation *op) {
  auto mixing = dyn_cast<MatmulOp>(op);
  if (!mixing || !findState(mixing.getRhs()))
    return nullptr;
  auto softmax = beforeClearingNan(mixing.getLhs()).getDefiningOp<SoftmaxOp>();
  if (!softmax || softmax.getDim() != rankOf(softmax) - 1)
    return nullptr;
  auto path = pathFromProduct(softmax.getInput(), mostStepsToProduct);
  if (!path)
    return nullptr;

  Operation *product = (path->empty() ? softmax.getInput() : path->front()->get()).getDefiningOp();
  double scale = 1;
  Value query = beforeScaling(product->getOperand(0), scale);
  Value keys = beforeScaling(product->getOperand(1), scale), mask;
  // The mask is what the same steps make of scores of zero.
  for (OpOperand *use : *path) {
    Operation *step = use->getOwner();
    scale *= factorOf(step).value_or(1);
    SmallVector<Value> operands(step->getOperands());
    if (!mask && isa<AddOp>(step)) {
      mask = operands[1 - use->getOperandNumber()];
    } else if (mask || isa<WhereOp>(step)) {
      operands[use->getOperandNumber()] = mask ? mask : b.scalar(query, 0);
      mask = b.rebuild(step, operands);
    }
  }
  keys = b.swapDims(keys, rankOf(keys) - 2, rankOf(keys) - 1);
  return b.create<AttentionOp>(query, keys, mixing.getRhs(), mask, scale);
}

} // namespace tcc
