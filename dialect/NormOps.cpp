#include "dialect/NormOps.h"

#include "dialect/ElementwiseOps.h"
#include "dialect/Family.h"

using namespace mlir;

namespace tcc {
namespace {

InferredType inputTypeWithDims(Operation *op, Dims dims) {
  if (failed(verifyDims(op, dims, rankOf(op->getOperand(0)))))
    return failure();
  return typeOf(op->getOperand(0));
}

Value inverseDeviation(TensorBuilder &b, Value variance, double eps) {
  return b.reciprocal(b.create<SqrtOp>(b.add(variance, eps)));
}

} // namespace

Value centre(TensorBuilder &b, Value x, Dims dims) {
  Value centred = b.sub(x, b.mean(x, dims));
  // No wider type keeps a mean of f64 values exact, so a second pass takes its error out.
  return dtypeOf(x) == DType::F64 ? b.sub(centred, b.mean(centred, dims)) : centred;
}

InferredType BatchNormOp::inferType() {
  if (failed(verifyDims(*this, 1, rankOf(getInput()))) ||
      failed(verifySameElementType(*this, getOperands())))
    return failure();
  for (auto [role, tensor] :
       llvm::zip(std::array{"mean", "variance", "weight", "bias"}, getOperands().drop_front()))
    if (failed(verifyShape(*this, role, tensor, extentOf(getInput(), 1))))
      return failure();
  return typeOf(getInput());
}

bool BatchNormOp::isParallel(int64_t) { return true; }

int64_t BatchNormOp::getOperandDim(unsigned operand, int64_t dim) {
  if (operand == 0)
    return dim;
  return dim == 1 ? 0 : -1;
}

Value BatchNormOp::decompose(TensorBuilder &b) {
  Value scale = b.mul(getWeight(), inverseDeviation(b, getVariance(), getEps()));
  Value shift = b.sub(getBias(), b.mul(getMean(), scale));
  int64_t rank = rankOf(getInput());
  Value scaled = b.mul(getInput(), b.alongDim(scale, 1, rank));
  return b.add(scaled, b.alongDim(shift, 1, rank));
}

InferredType NormalizeOp::inferType() { return inputTypeWithDims(*this, getDims()); }
bool NormalizeOp::isParallel(int64_t dim) { return !llvm::is_contained(getDims(), dim); }

Value NormalizeOp::decompose(TensorBuilder &b) {
  Value centred = centre(b, getInput(), getDims());
  Value variance = b.mean(b.mul(centred, centred), getDims());
  return b.mul(centred, inverseDeviation(b, variance, getEps()));
}

InferredType SoftmaxOp::inferType() { return inputTypeWithDims(*this, getDim()); }
bool SoftmaxOp::isParallel(int64_t dim) { return dim != getDim(); }

Value SoftmaxOp::decompose(TensorBuilder &b) {
  Value largest = b.reduce(Reduction::Max, getInput(), getDim());
  // With a finite shift, a row of minus infinity has exponentials of zero; any other sums to one
  // or more.
  if (getSafe())
    largest = b.where(b.compare(Comparison::Eq, largest, b.scalar(largest, -INFINITY)),
                      b.scalar(largest, 0), largest);
  Value exponentials = b.create<ExpOp>(b.sub(getInput(), largest));
  Value sum = b.reduce(Reduction::Sum, exponentials, getDim());
  if (getSafe())
    sum = b.combine(Reduction::Max, sum, b.scalar(sum, 0.5));
  return b.mul(exponentials, b.reciprocal(sum));
}

InferredType LogSoftmaxOp::inferType() { return inputTypeWithDims(*this, getDim()); }
bool LogSoftmaxOp::isParallel(int64_t dim) { return dim != getDim(); }

Value LogSoftmaxOp::decompose(TensorBuilder &b) {
  Value shifted = b.sub(getInput(), b.reduce(Reduction::Max, getInput(), getDim()));
  return b.sub(shifted,
               b.create<LogOp>(b.reduce(Reduction::Sum, b.create<ExpOp>(shifted), getDim())));
}

void addNormOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/NormOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/NormOps.cpp.inc"
