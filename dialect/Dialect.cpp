#include "dialect/Family.h"
#include "dialect/ShapeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;

#include "dialect/Dialect.cpp.inc"
#include "dialect/Enums.cpp.inc"
#include "dialect/Interfaces.cpp.inc"

namespace tcc {

void TccDialect::initialize() {
  // Scalar formulas are written in these.
  getContext()->loadDialect<arith::ArithDialect, math::MathDialect>();
  addAttrs();
  addControlOps(*this);
  addConvOps(*this);
  addElementwiseOps(*this);
  addIrregularOps(*this);
  addKernelOps(*this);
  addLinearOps(*this);
  addNormOps(*this);
  addPackedOps(*this);
  addPlanOps(*this);
  addPoolOps(*this);
  addReduceOps(*this);
  addRegionOps(*this);
  addShapeOps(*this);
  addStateOps(*this);
}

Operation *TccDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                           Location location) {
  return ConstantOp::create(builder, location, type, cast<ElementsAttr>(value), StringAttr());
}

LogicalResult verifyShapeRule(Operation *op) {
  for (Value tensor : llvm::concat<Value>(op->getOperands(), op->getResults()))
    if (rankOf(tensor) > maxRank || typicalCountOf(tensor) > maxElements)
      return op->emitOpError() << "has a tensor of " << sizesOf(tensor).format()
                               << ", beyond the limits of rank " << maxRank << " and 2^40 elements";
  InferredType inferred;
  try {
    inferred = cast<ShapeRule>(op).inferType();
  } catch (const Error &error) {
    return op->emitOpError() << "is refused: " << error.what();
  }
  if (failed(inferred))
    return failure();
  SmallVector<Type> types = cast<ShapeRule>(op).inferFurtherTypes(*inferred);
  types.insert(types.begin(), *inferred);
  if (!llvm::equal(types, op->getResultTypes()))
    return op->emitOpError() << "gives " << types << ", not " << op->getResultTypes();
  return success();
}

int64_t alignedDim(OpOperand &operand, int64_t resultDim) {
  return rankOf(operand.get()) - rankOf(operand.getOwner()->getResult(0)) + resultDim;
}

int64_t inputsPerResult(Operation *op) {
  return op->getNumOperands() == 0
             ? 1
             : ceilDiv(typicalCountOf(op->getOperand(0)),
                       std::max<int64_t>(typicalCountOf(op->getResult(0)), 1));
}

std::string getLayerName(Location location) {
  auto named = location->findInstanceOf<NameLoc>();
  return named ? named.getName().str() : "";
}

LogicalResult verifyDims(Operation *op, Dims dims, int64_t rank) {
  llvm::SmallBitVector seen(rank);
  for (int64_t dim : dims) {
    if (dim < 0 || dim >= rank)
      return op->emitOpError() << "has dimension " << dim << " for a tensor of rank " << rank;
    if (seen[dim])
      return op->emitOpError() << "has dimension " << dim << " twice";
    seen.set(dim);
  }
  return success();
}

LogicalResult verifySameElementType(Operation *op, ValueRange tensors) {
  for (Value tensor : tensors)
    if (tensor && dtypeOf(tensor) != dtypeOf(tensors.front()))
      return op->emitOpError() << "mixes " << StringRef(dtypeName(dtypeOf(tensors.front())))
                               << " and " << StringRef(dtypeName(dtypeOf(tensor)));
  return success();
}

LogicalResult verifyRank(Operation *op, StringRef role, Value tensor, int64_t rank) {
  if (rankOf(tensor) == rank)
    return success();
  return op->emitOpError() << "needs its " << role << " to have rank " << rank << ", but it is "
                           << sizesOf(tensor).format();
}

LogicalResult verifyShape(Operation *op, StringRef role, Value tensor, const Sizes &shape) {
  if (!tensor || assumeEqual(sizesOf(tensor), shape))
    return success();
  return op->emitOpError() << "needs its " << role << " to be " << shape.format() << ", but it is "
                           << sizesOf(tensor).format();
}

} // namespace tcc
