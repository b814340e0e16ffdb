#include "compiler/lowering/anchors/Windows.h"

#include "dialect/Anchors.h"

using namespace mlir;

namespace tcc {

Operand slidingInput(LinalgBuilder &b, BoundRegion &region, Value input,
                     ArrayRef<AffineExpr> leading, int64_t firstTapLoop, int64_t gap) {
  SmallVector<AffineExpr> indices(leading);
  Sizes low = Sizes::repeat(leading.size(), 0);
  Shape shape(cast<MemRefType>(input.getType()).getShape());
  for (int axis : {0, 1}) {
    Window window = getWindow(region.op.getAnchor(), axis);
    Extent outputs = region.result.shape()[2 + axis];
    int64_t reach = (outputs.typical() - 1) * window.stride + window.span();
    low.push_back(axis == 0 ? region.padTop : window.padBefore);
    int64_t &extent = shape[leading.size() + axis];
    extent = std::max(extent + low.back().typical() +
                          (outputs.isFixed() && window.input.isFixed() ? 0 : window.overhang()),
                      reach);
    indices.push_back(b.loop(firstTapLoop - gap - 2 + axis) * window.stride +
                      b.loop(firstTapLoop + axis) * window.dilation);
  }
  return {b.padded(input, low, shape), indices};
}

} // namespace tcc
