#include "dialect/Anchors.h"

#include "dialect/ConvOps.h"
#include "dialect/LinearOps.h"
#include "dialect/PoolOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

bool hasWindows(Operation *op) { return isa_and_nonnull<Conv2dOp, MaxPool2dOp, SumPool2dOp>(op); }

Window getWindow(Operation *op, int axis) {
  if (auto conv = dyn_cast<Conv2dOp>(op))
    return conv.getWindow(axis);
  if (auto correlate = dyn_cast<CorrelateOp>(op))
    return correlate.getWindow(axis);
  if (auto pool = dyn_cast<MaxPool2dOp>(op))
    return pool.getWindow(axis);
  return cast<SumPool2dOp>(op).getWindow(axis);
}

bool isChannelwise(Operation *op) {
  if (auto correlate = dyn_cast<CorrelateOp>(op))
    return shapeOf(correlate)[2] == 1 && correlate.getGroups() == shapeOf(correlate)[1];
  auto conv = dyn_cast<Conv2dOp>(op);
  if (!conv)
    return hasWindows(op);
  return shapeOf(conv.getWeight())[1] == 1 && conv.getGroups() == shapeOf(conv)[1];
}

bool prefersPlanes(Operation *op) {
  Dims result = shapeOf(op->getResult(0));
  return hasWindows(op) && isChannelwise(op) && result[1] < 4 &&
         std::max(result[2], result[3]) >= 16;
}

int64_t reductionLength(Operation *anchor) {
  if (auto conv = dyn_cast<Conv2dOp>(anchor))
    return product(shapeOf(conv.getWeight()).drop_front());
  if (auto correlate = dyn_cast<CorrelateOp>(anchor))
    return countOf(correlate.getGradient()) / product(shapeOf(correlate).take_front(2));
  if (hasWindows(anchor))
    return getWindow(anchor, 0).kernel * getWindow(anchor, 1).kernel;
  if (auto matmul = dyn_cast<MatmulOp>(anchor))
    return shapeOf(matmul.getLhs()).back();
  return countOf(anchor->getOperand(0)) / countOf(anchor->getResult(0));
}

Operation *getGatherFrom(Value value) {
  for (OpOperand &use : value.getUses())
    if (isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0)
      return use.getOwner();
  return nullptr;
}

} // namespace tcc
