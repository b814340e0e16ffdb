#include "compiler/lowering/NarrowFactors.h"

#include "dialect/Anchors.h"
#include "dialect/KernelOps.h"
#include "dialect/Narrow.h"

using namespace mlir;

namespace tcc {

Scalar widenElement(Scalar element, Value tensor) {
  return castElement(element, typeOf(tensor).getElementType(), wideElementType(tensor));
}

Factors::Factors(LinalgBuilder &b, BoundRegion &region) {
  Operation *anchor = region.op.getAnchor();
  Value lhs = anchor->getOperand(0), rhs = anchor->getOperand(1);
  input = region.viewOf(lhs);
  Type wordType = b.builder.getI32Type();
  if (!isNarrow(dtypeOf(rhs)) || region.viewOf(rhs).elementType() != wordType) {
    step = [lhs, rhs](Scalar sum, ArrayRef<Scalar> x) {
      return multiplyAdd(widenElement(x[0], lhs), widenElement(x[1], rhs), sum);
    };
    return;
  }
  word = wordLength(anchor);
  input = asWords(b, input, channelDimsOf(anchor).input, word);
  step = [hasSmallPairs = region.op.getSmallPairs()](Scalar sum, ArrayRef<Scalar> words) {
    Scalar next = addDot(sum, words);
    Value(next).getDefiningOp<DotOp>().setSmallPairs(hasSmallPairs);
    return next;
  };
}

View asWords(LinalgBuilder &b, View view, int64_t dim, int64_t length) {
  assert(view.layout.strides[dim] == 1 && "a word's elements must be neighbours");
  view = view.sliced(dim, 0, floorDiv(view.shape()[dim], length), length);
  auto words = cast<MemRefType>(view.buffer.getType()).clone(b.builder.getI32Type());
  view.buffer = WordsOp::create(b.builder, b.location, words, view.buffer);
  return view;
}

Scalar addDot(Scalar sum, ArrayRef<Scalar> words) {
  OpBuilder &builder = sum.getBuilder();
  return {builder,
          DotOp::create(builder, Value(sum).getLoc(), sum.type(), words[0], words[1], sum)};
}

} // namespace tcc
