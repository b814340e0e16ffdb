#include "dialect/ReduceOps.h"

#include "dialect/ElementwiseOps.h"
#include "dialect/Family.h"

using namespace mlir;

namespace tcc {
namespace {

bool isExtreme(Reduction kind) { return kind == Reduction::Max || kind == Reduction::Min; }

LogicalResult verifyReduction(Operation *op, Reduction kind, Dims dims) {
  if (!isExtreme(kind) && dtypeOf(op->getOperand(0)) == DType::Bool)
    return op->emitOpError() << "cannot take the " << stringifyReduction(kind) << " of bools";
  return verifyDims(op, dims, rankOf(op->getOperand(0)));
}

Sizes reducedShape(Value input, Dims dims) {
  Sizes shape = sizesOf(input);
  for (int64_t dim : dims)
    shape[dim] = 1;
  return shape;
}

} // namespace

double reductionIdentity(Reduction kind, DType dtype) {
  if (!isExtreme(kind))
    return kind == Reduction::Product;
  if (dtype == DType::Bool)
    return kind == Reduction::Min;
  return kind == Reduction::Max ? -INFINITY : INFINITY;
}

Value sumInDoubles(TensorBuilder &b, Value x, Dims dims) {
  if (dims.empty())
    return b.cast(x, DType::F64);
  return b.createAs<ReduceOp>(b.tensorType({}, DType::F64), x, Reduction::Sum, dims);
}

InferredType ReduceOp::inferType() {
  if (failed(verifyReduction(*this, getKind(), getDims())))
    return failure();
  bool widens = getKind() == Reduction::Sum && dtypeOf(getInput()) == DType::F32 &&
                dtypeOf(*this) == DType::F64;
  return typeLike(widens ? Value(*this) : getInput(), reducedShape(getInput(), getDims()));
}

bool ReduceOp::isParallel(int64_t dim) { return !llvm::is_contained(getDims(), dim); }
bool ReduceOp::takesPrologue() { return true; }
bool ReduceOp::takesEpilogue() { return true; }
Shape ReduceOp::arrange(Arrangement &operands) {
  return operands.followInputs(sizesOf(getInput()));
}

std::optional<Box> ReduceOp::getNeededBox(unsigned, const Box &box) {
  Box terms = box;
  for (int64_t dim : getDims())
    terms.size[dim] = extentOf(getInput(), dim);
  return terms;
}

bool ArgReduceOp::isParallel(int64_t dim) { return dim != getDim(); }

InferredType ArgReduceOp::inferType() {
  if (failed(verifyReduction(*this, getKind(), getDim())))
    return failure();
  if (!isExtreme(getKind()) || !assumeAtMost(1, extentOf(getInput(), getDim())))
    return emitOpError() << "needs the max or min of at least one value";
  return tensorTypeOf(reducedShape(getInput(), getDim()), IntegerType::get(getContext(), 64));
}

Value ArgReduceOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  Value found = b.compare(Comparison::Eq, x, b.reduce(getKind(), x, getDim()));
  found = b.create<OrOp>(found, b.isNan(x));
  Extent extent = extentOf(x, getDim());
  // Positions are compared as i32, for which every vector unit has a minimum.
  Value positions = b.cast(b.iota(extent, getDim(), rankOf(x)), DType::I32);
  Value candidates =
      b.where(found, positions, b.scalar(positions, extent.isFixed() ? extent.fixed() : INT32_MAX));
  return b.cast(b.reduce(Reduction::Min, candidates, getDim()), DType::I64);
}

InferredType ScanOp::inferType() {
  if (failed(verifyReduction(*this, getKind(), getDim())))
    return failure();
  return typeOf(getInput());
}

bool ScanOp::isParallel(int64_t dim) { return dim != getDim(); }
bool ScanOp::takesEpilogue() { return true; }
Shape ScanOp::arrange(Arrangement &operands) { return operands.followInputs(sizesOf(*this)); }

void addReduceOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/ReduceOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/ReduceOps.cpp.inc"
