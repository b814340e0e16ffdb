#include "dialect/Narrow.h"

#include "dialect/Anchors.h"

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
  if (!isa<Product>(product) || product->getNumOperands() != 2)
    return product->emitOpError() << "takes narrow elements only in a direct form with no bias";
  if (input == DType::I8 || weight != (input == DType::U8 ? DType::I8 : input))
    return product->emitOpError() << "multiplies u8 by i8 or bf16 by bf16, not "
                                  << StringRef(dtypeName(input)) << " by "
                                  << StringRef(dtypeName(weight));
  return success();
}

int64_t wordLength(Operation *anchor) {
  auto product = dyn_cast_or_null<Product>(anchor);
  if (!product || isOpen(anchor->getOperand(1)) || !isNarrow(dtypeOf(anchor->getOperand(0))))
    return 1;
  Value weight = anchor->getOperand(1);
  ChannelDims dims = product.getChannelDims();
  int64_t length = 4 / elementSize(dtypeOf(weight));
  int64_t filters = shapeOf(weight)[dims.filters] / product.countGroups();
  return shapeOf(weight)[dims.summed] % length == 0 && filters > 1 && product.sharesWeights()
             ? length
             : 1;
}

ProductShape shapeOfProduct(Operation *product, Extent rows, Extent columns, int64_t rowStride) {
  // An open extent must not get a tile that suits only a small typical value.
  constexpr int64_t severalTiles = 48;
  auto planned = [&](Extent x) {
    return x.isFixed() ? x.fixed() : roundUp(std::max<int64_t>(x.typical(), 1), severalTiles);
  };
  DType element = dtypeOf(product->getOperand(0));
  int64_t word = wordLength(product);
  return {planned(rows),
          planned(columns),
          countSteps(product) / word,
          static_cast<int64_t>(elementSize(dtypeOf(product->getResult(0)))),
          rowStride * static_cast<int64_t>(elementSize(element)),
          word > 1 ? std::optional(element) : std::nullopt,
          !rows.isFixed()};
}

} // namespace tcc
