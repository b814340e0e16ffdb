#include "dialect/Anchors.h"

#include "dialect/Builder.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

bool hasWindows(Operation *op) {
  auto windowed = dyn_cast_or_null<Windowed>(op);
  return windowed && windowed.givesMaps();
}

bool isChannelwise(Operation *op) {
  auto windowed = dyn_cast_or_null<Windowed>(op);
  return windowed && windowed.isChannelwise();
}

bool prefersPlanes(Operation *op) {
  Shape result = typicalShapeOf(op->getResult(0));
  return hasWindows(op) && isChannelwise(op) && result[1] < 4 &&
         std::max(result[2], result[3]) >= 16;
}

Value withPadding(TensorBuilder &b, Operation *op, ArrayRef<Value> operands, Dims padding) {
  return b.rebuild(op, operands,
                   [&](Operation *copy) { cast<Windowed>(copy).replacePadding(padding); });
}

std::optional<Box> windowsInput(Operation *op, const Box &box) {
  if (box.size[3] != extentOf(op->getResult(0), 3))
    return std::nullopt;
  Box source = Box::whole(sizesOf(op->getOperand(0))).withRange(0, box, 0);
  if (isChannelwise(op))
    source = source.withRange(1, box, 1);
  Window rows = getWindow(op, 0);
  Extent first = rows.position(box.start[2], 0);
  Extent last = rows.position(box.start[2] + box.size[2] - 1, rows.kernel - 1);
  source.start[2] = larger(first, 0);
  source.size[2] =
      (rows.overhang() == 0 ? last + 1 : smaller(last + 1, rows.input)) - source.start[2];
  return source.size[2].typical() > 0 ? std::optional(source) : std::nullopt;
}

Shape arrangeWindows(Operation *op, Arrangement &operands) {
  if (prefersPlanes(op))
    return identityPermutation(4);
  // A dense convolution loads one element at a time, so it can read an image's planes as they are.
  const OpenLayout &input = operands.layoutOf(0);
  if (!input.stepsByOne(1) && (isChannelwise(op) || input.shape[1].typical() > 4))
    operands.copy(0, channelsLast);
  return Shape(Dims(channelsLast));
}

bool isParallelDim(Operation *op, int64_t dim) {
  auto separable = dyn_cast<Separable>(op);
  return separable ? separable.isParallel(dim) : isa<Elementwise>(op);
}

std::optional<int64_t> findOperandDim(OpOperand &operand, int64_t dim) {
  auto separable = dyn_cast<Separable>(operand.getOwner());
  int64_t found = separable ? separable.getOperandDim(operand.getOperandNumber(), dim)
                            : alignedDim(operand, dim);
  return found < 0 ? std::nullopt : std::optional(found);
}

Operation *getGatherFrom(Value value) {
  for (OpOperand &use : value.getUses())
    if (isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0)
      return use.getOwner();
  return nullptr;
}

} // namespace tcc
