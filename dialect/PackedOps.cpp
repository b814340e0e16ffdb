#include "dialect/PackedOps.h"

#include "dialect/Family.h"
#include "dialect/Narrow.h"

using namespace mlir;

namespace tcc {
namespace {

LogicalResult verifyWeights(Operation *op, ValueRange weights, Encoding encoding, int64_t filters,
                            int64_t channels) {
  Packing packing = Packing::of(encoding);
  if (filters < 1 || channels < 1 || channels % packing.channelsPerStep() != 0 ||
      product({filters, channels}) > maxElements)
    return op->emitOpError() << "needs filters, and channels that fill steps of "
                             << packing.channelsPerStep();
  bool fits =
      packing.isInteger() ? weights.size() == 2 || weights.size() == 3 : weights.size() == 1;
  for (auto [i, part] : llvm::enumerate(weights)) {
    DType dtype = dtypeOf(part);
    fits &= i == 0   ? dtype == packing.word
            : i == 1 ? dtype == DType::BF16 || dtype == DType::F32
                     : dtype == DType::U8;
    fits &=
        sizesOf(part) == Sizes{i == 0 ? packing.planes : 1, packing.planeLength(filters, channels)};
  }
  if (!fits)
    return op->emitOpError() << "does not have the " << stringifyEncoding(encoding)
                             << " weights of " << filters << "x" << channels;
  return success();
}

/// The length of the rows, or zero if that is not fixed.
int64_t rowLength(Value input) {
  return rankOf(input) > 0 && sizesOf(input).back().isFixed() ? sizesOf(input).back().fixed() : 0;
}

Shape withAdjacentChannels(Operation *op, Arrangement &operands) {
  Shape order = identityPermutation(rankOf(op->getResult(0)));
  if (operands.layoutOf(0).strides.back() != 1)
    operands.copy(0, order);
  return order;
}

} // namespace

InferredType DequantizeBlocksOp::inferType() {
  if (failed(verifyRank(*this, "values", getValues(), 2)))
    return failure();
  if (getBlock() < 1 || getBlock() > maxElements || getBits() < 1 || getBits() > 8)
    return emitOpError() << "needs a positive block, and from 1 to 8 bits";
  Dims shape = shapeOf(getValues());
  Sizes blocks{shape[0], ceilDiv(shape[1], getBlock())};
  if (failed(verifyShape(*this, "scales", getScales(), blocks)) ||
      failed(verifyShape(*this, "zero points", getZeroPoints(), blocks)))
    return failure();
  return typeLike(getScales(), shape);
}

Value DequantizeBlocksOp::decompose(TensorBuilder &b) {
  Value block = b.div(b.iota(extentOf(getValues(), 1)), b.extent(getBlock()));
  Value zeros = b.take(b.cast(getZeroPoints(), DType::F32), 1, block);
  return b.mul(b.sub(b.cast(getValues(), DType::F32), zeros), b.take(getScales(), 1, block));
}

InferredType QuantizeBlocksOp::inferType() {
  int64_t channels = rowLength(getInput());
  if (channels == 0 || channels % InputBlock::channels != 0)
    return emitOpError() << "cannot cut " << sizesOf(getInput()).format() << " into blocks of "
                         << InputBlock::channels;
  Sizes shape = sizesOf(getInput());
  shape.back() = channels / InputBlock::channels * InputBlock::length;
  return tensorTypeOf(shape, IntegerType::get(getContext(), 32));
}

bool QuantizeBlocksOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 1; }
Shape QuantizeBlocksOp::arrange(Arrangement &operands) {
  return withAdjacentChannels(*this, operands);
}

InferredType PackedMatmulOp::inferType() {
  DType input = dtypeOf(getInput());
  bool suits = hasQuantizedInput() ? Packing::of(getEncoding()).isInteger() &&
                                         rowLength(getInput()) % InputBlock::length == 0
                                   : input == DType::F32 || getEncoding() == Encoding::BF16Pairs;
  if (!suits)
    return emitOpError() << "cannot multiply " << getInput().getType() << " by "
                         << stringifyEncoding(getEncoding());
  if (failed(verifyWeights(*this, getWeights(), getEncoding(), getFilters(), countSteps())))
    return failure();
  return tensorTypeOf(sizesOf(getInput()).dropBack().followedBy(getFilters()),
                      Float32Type::get(getContext()));
}

bool PackedMatmulOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 1; }
int64_t PackedMatmulOp::getOperandDim(unsigned operand, int64_t dim) {
  return operand == 0 ? dim : -1;
}

int64_t PackedMatmulOp::countSteps() {
  int64_t length = rowLength(getInput());
  return hasQuantizedInput() ? length / InputBlock::length * InputBlock::channels : length;
}

bool PackedMatmulOp::takesEpilogue() { return true; }

std::optional<ProductShape> PackedMatmulOp::getProductShape() {
  Packing packing = Packing::of(getEncoding());
  ProductShape shape =
      shapeOfProduct(*this, sizesOf(*this).dropBack().count(),
                     roundUp(getFilters(), Packing::panelColumns), rowLength(getInput()));
  shape.steps = countSteps() / packing.fields;
  shape.panelColumns = Packing::panelColumns;
  if (dtypeOf(getInput()) == DType::BF16)
    shape.wordsOf = DType::BF16;
  else // An integer's scale takes a register too.
    shape.weightRegisters = (hasQuantizedInput() ? 1 : packing.fields) + packing.isInteger();
  return shape;
}

Shape PackedMatmulOp::arrange(Arrangement &operands) {
  return withAdjacentChannels(*this, operands);
}

InferredType PackedRowsOp::inferType() {
  if (failed(verifyWeights(*this, getWeights(), getEncoding(), getFilters(), getChannels())))
    return failure();
  return tensorTypeOf(sizesOf(getIndices()).followedBy(getChannels()),
                      Float32Type::get(getContext()));
}

int64_t PackedRowsOp::countSteps() { return 1; }

void addPackedOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/PackedOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/PackedOps.cpp.inc"
