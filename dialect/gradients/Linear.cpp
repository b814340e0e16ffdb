#include "dialect/Builder.h"
#include "dialect/LinearOps.h"

using namespace mlir;

namespace tcc {
namespace {

Value transposed(TensorBuilder &b, Value x) { return b.swapDims(x, rankOf(x) - 2, rankOf(x) - 1); }

Value asRows(TensorBuilder &b, Value x) {
  return b.reshape(x, {sizesOf(x).dropBack().count(), sizesOf(x).back()});
}

/// The ops for the three operands are equal, and become one.
Value attentionGradient(TensorBuilder &b, Operation *op, unsigned operand, Value g, Value mask) {
  auto forEachHead = [&](unsigned number) {
    Value x = op->getOperand(number);
    return b.broadcast(x, sizesOf(g).dropBack(2).followedBy(sizesOf(x).takeBack(2)));
  };
  SmallVector<Type> types(3, g.getType());
  return b.createWithResults<AttentionGradientsOp>(
      types, forEachHead(0), forEachHead(1), forEachHead(2), g, mask,
      op->getAttrOfType<FloatAttr>("scale").getValueAsDouble(),
      isa<CausalAttentionOp>(op))[operand];
}

} // namespace

Value AttentionOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return attentionGradient(b, *this, operand, g, getMask());
}

Value CausalAttentionOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return attentionGradient(b, *this, operand, g, nullptr);
}

Value MatmulOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand == 0)
    return b.matmul(g, transposed(b, getRhs()));
  if (!sharesWeights())
    return b.matmul(transposed(b, getLhs()), g);
  return b.reshape(b.matmul(transposed(b, asRows(b, getLhs())), asRows(b, g)), sizesOf(getRhs()));
}

Value LinearOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand == 2)
    return g;
  if (operand == 1)
    return b.matmul(transposed(b, asRows(b, g)), asRows(b, getInput()));
  return b.reshape(b.matmul(rankOf(g) == 1 ? asRows(b, g) : g, getWeight()), sizesOf(getInput()));
}

} // namespace tcc
