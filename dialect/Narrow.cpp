#include "dialect/Narrow.h"

#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/LinearOps.h"

using namespace mlir;

namespace tcc {

Type wideElementType(Value operand) {
  DType dtype = dtypeOf(operand);
  if (isNarrow(dtype))
    dtype = isFloat(dtype) ? DType::F32 : DType::I32;
  return toElementType(operand.getContext(), dtype);
}

LogicalResult verifyFactors(Operation *product) {
  DType input = dtypeOf(product->getOperand(0)), weight = dtypeOf(product->getOperand(1));
  if (!isNarrow(input))
    return verifySameElementType(product, product->getOperands());
  if (!isa<Conv2dOp, MatmulOp>(product) || product->getNumOperands() != 2)
    return product->emitOpError() << "takes narrow elements only in a direct form with no bias";
  if (input == DType::I8 || weight != (input == DType::U8 ? DType::I8 : input))
    return product->emitOpError() << "multiplies u8 by i8 or bf16 by bf16, not "
                                  << StringRef(dtypeName(input)) << " by "
                                  << StringRef(dtypeName(weight));
  return success();
}

int64_t wordLength(Operation *anchor) {
  if (!isa_and_nonnull<Conv2dOp, MatmulOp>(anchor) || !isNarrow(dtypeOf(anchor->getOperand(0))))
    return 1;
  Value weight = anchor->getOperand(1);
  Dims shape = shapeOf(weight);
  auto conv = dyn_cast<Conv2dOp>(anchor);
  int64_t length = 4 / elementSize(dtypeOf(weight));
  int64_t inputs = conv ? shape[1] : shape[shape.size() - 2];
  int64_t filters = conv ? shape[0] / conv.getGroups() : shape.back();
  return inputs % length == 0 && filters > 1 && (conv || hasOneMatrix(weight)) ? length : 1;
}

int64_t inputChannelDim(Operation *product) {
  return isa<Conv2dOp>(product) ? 1 : rankOf(product->getOperand(0)) - 1;
}

} // namespace tcc
