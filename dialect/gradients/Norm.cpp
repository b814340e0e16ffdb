#include "dialect/Builder.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/NormOps.h"

using namespace mlir;

namespace tcc {

Value BatchNormOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  auto alongChannels = [&](Value vector) { return b.alongDim(vector, 1, rankOf(g)); };
  Value inverse = b.reciprocal(b.create<SqrtOp>(b.add(getVariance(), getEps())));
  Value scale = b.mul(getWeight(), inverse), mean = alongChannels(getMean());
  if (operand == 0)
    return b.mul(g, alongChannels(scale));
  // The four vectors' gradients come from just two sums.
  bool shifts = operand == 1 || operand == 4;
  Value terms = shifts ? g : b.mul(g, b.sub(getInput(), mean));
  Value sum = b.reshape(b.sumTo(terms, sizesOf(mean)), sizesOf(scale));
  if (shifts)
    return operand == 4 ? sum : b.create<NegOp>(b.mul(sum, scale));
  sum = b.mul(sum, inverse);
  return operand == 3 ? sum : b.mul(b.mul(sum, b.mul(scale, inverse)), -0.5);
}

Value NormalizeOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  // These are the forward pass's own ops, and merge with them.
  Value centred = centre(b, getInput(), getDims());
  Value variance = b.mean(b.mul(centred, centred), getDims());
  Value inverse = b.reciprocal(b.create<SqrtOp>(b.add(variance, getEps())));
  Value along = b.mul(b.mean(b.mul(g, centred), getDims()), b.mul(inverse, inverse));
  return b.mul(b.sub(b.sub(g, b.mean(g, getDims())), b.mul(centred, along)), inverse);
}

Value SoftmaxOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.mul(*this, b.sub(g, b.reduce(Reduction::Sum, b.mul(g, *this), getDim())));
}

Value LogSoftmaxOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.sub(g, b.mul(b.create<ExpOp>(getResult()), b.reduce(Reduction::Sum, g, getDim())));
}

} // namespace tcc
