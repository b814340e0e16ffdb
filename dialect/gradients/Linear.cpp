#include "dialect/Builder.h"
#include "dialect/LinearOps.h"

using namespace mlir;

namespace tcc {
namespace {

Value transposed(TensorBuilder &b, Value x) { return b.swapDims(x, rankOf(x) - 2, rankOf(x) - 1); }

Value asRows(TensorBuilder &b, Value x) {
  return b.reshape(x, {product(shapeOf(x).drop_back()), shapeOf(x).back()});
}

} // namespace

Value MatmulOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand == 0)
    return b.matmul(g, transposed(b, getRhs()));
  if (!sharesWeights())
    return b.matmul(transposed(b, getLhs()), g);
  return b.reshape(b.matmul(transposed(b, asRows(b, getLhs())), asRows(b, g)), shapeOf(getRhs()));
}

Value LinearOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand == 2)
    return g;
  if (operand == 1)
    return b.matmul(transposed(b, asRows(b, g)), asRows(b, getInput()));
  return b.reshape(b.matmul(rankOf(g) == 1 ? asRows(b, g) : g, getWeight()), shapeOf(getInput()));
}

} // namespace tcc
