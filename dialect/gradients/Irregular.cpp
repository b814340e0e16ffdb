#include "dialect/Builder.h"
#include "dialect/IrregularOps.h"

using namespace mlir;

namespace tcc {

Value ScatterOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value indices = getIndices(), zero = b.scalar(g, 0), own = getOperand(operand);
  // For each element of the operand: the element of `x` at the place where it ends up.
  auto atOwnPlace = [&](Value x) {
    if (operand == 0)
      return x;
    Shape dims = identityPermutation(rankOf(x));
    dims[getDim()] = -1;
    Value last = b.extent(extentOf(x, getDim()) - 1),
          found = b.gather(x, indices, dims, sizesOf(own));
    return b.where(b.compare(Comparison::Lt, indices, b.extent(0)), zero,
                   b.where(b.compare(Comparison::Gt, indices, last), zero, found));
  };
  auto collect = [&](Value start, Value terms, std::optional<Reduction> kind) {
    return b.scatter(start, getDim(), indices, b.broadcast(terms, sizesOf(getUpdates())), kind);
  };
  auto isEqual = [&](Value x, Value y) {
    return b.cast(b.compare(Comparison::Eq, x, y), dtypeOf(g));
  };
  if (!getKind())
    return operand == 0 ? collect(g, zero, std::nullopt) : atOwnPlace(g);
  if (getKind() == Reduction::Sum)
    return atOwnPlace(g);

  if (getKind() == Reduction::Product) {
    auto orOne = [&](Value x) { return b.add(x, isEqual(x, zero)); };
    Value zeros = collect(isEqual(getInput(), zero), isEqual(getUpdates(), zero), Reduction::Sum);
    Value rest = b.mul(g, collect(orOne(getInput()), orOne(getUpdates()), Reduction::Product));
    return b.mul(isEqual(atOwnPlace(zeros), isEqual(own, zero)),
                 b.div(atOwnPlace(rest), orOne(own)));
  }
  // Those that tie for the extreme share its gradient.
  Shape dims = identityPermutation(rankOf(g));
  dims[getDim()] = -1;
  Value wonUpdates = isEqual(getUpdates(), b.gather(*this, indices, dims, sizesOf(getUpdates())));
  Value wonInput = isEqual(getInput(), *this);
  return b.mul(operand == 0 ? wonInput : wonUpdates,
               atOwnPlace(b.div(g, collect(wonInput, wonUpdates, Reduction::Sum))));
}

} // namespace tcc
