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
  int64_t dim = channelDimsOf(anchor).input;
  assert(input.layout.strides[dim] == 1 && "a word's elements must be neighbours");
  input = input.sliced(dim, 0, floorDiv(input.shape()[dim], word), word);
  auto words = MemRefType::get(cast<MemRefType>(input.buffer.getType()).getShape(), wordType);
  input.buffer = WordsOp::create(b.builder, b.location, words, input.buffer);
  step = [](Scalar sum, ArrayRef<Scalar> x) {
    OpBuilder &builder = sum.getBuilder();
    return Scalar(builder,
                  DotOp::create(builder, Value(sum).getLoc(), sum.type(), x[0], x[1], sum));
  };
}

} // namespace tcc
