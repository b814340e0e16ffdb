#include "dialect/Builder.h"
#include "dialect/ReduceOps.h"

using namespace mlir;

namespace tcc {

Value ReduceOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value x = getInput(), zero = b.scalar(x, 0);
  auto count = [&](Value holds) {
    return b.reduce(Reduction::Sum, b.cast(holds, dtypeOf(x)), getDims());
  };
  if (getKind() == Reduction::Sum)
    return b.broadcast(g, shapeOf(x));
  if (getKind() == Reduction::Product) {
    // The product of the others: a single zero has one, and two leave none.
    Value isZero = b.compare(Comparison::Eq, x, zero), nonzero = b.where(isZero, b.scalar(x, 1), x);
    Value others = b.div(b.reduce(Reduction::Product, nonzero, getDims()), nonzero);
    Value survives = b.compare(Comparison::Eq, count(isZero), b.cast(isZero, dtypeOf(x)));
    return b.where(survives, b.mul(g, others), zero);
  }
  Value wins = b.op("or", {b.compare(Comparison::Eq, x, *this), b.isNan(x)});
  return b.where(wins, b.div(g, count(wins)), zero);
}

} // namespace tcc
