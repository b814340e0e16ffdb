#include "dialect/IrregularOps.h"

#include "dialect/Family.h"

using namespace mlir;

namespace tcc {

InferredType ScatterOp::inferType() {
  int64_t rank = rankOf(getInput()), dim = getDim();
  if (failed(verifyDims(*this, dim, rank)) ||
      failed(verifyRank(*this, "indices", getIndices(), rank)) ||
      failed(verifySameElementType(*this, {getInput(), getUpdates()})) ||
      failed(verifyShape(*this, "updates", getUpdates(),
                         sizesOf(getInput()).with(dim, extentOf(getIndices(), dim)))))
    return failure();
  if (!broadcastsTo(sizesOf(getIndices()), sizesOf(getUpdates())))
    return emitOpError() << "has indices of " << sizesOf(getIndices()).format()
                         << " for updates of " << sizesOf(getUpdates()).format();
  DType dtype = dtypeOf(getInput());
  bool canCombine = dtype == DType::Bool
                        ? getKind() == Reduction::Max || getKind() == Reduction::Min
                        : elementSize(dtype) >= 4;
  if (getKind() && !canCombine)
    return emitOpError() << "cannot combine " << dtypeName(dtype) << " in that way";
  return typeOf(getInput());
}

bool ScatterOp::isParallel(int64_t dim) { return dim != getDim(); }
int64_t ScatterOp::countSteps() { return 1; }

/// It can work in place only in its input's order. Without one, whole rows lie together.
Shape ScatterOp::arrange(Arrangement &operands) {
  const OpenLayout &input = operands.layoutOf(0);
  auto repeats = [&](int64_t dim) { return input.strides[dim] == 0 && input.shape[dim] != 1; };
  Shape order = identityPermutation(rankOf(*this));
  if (!operands.isConstant(0) && llvm::none_of(order, repeats))
    return input.order();
  std::ranges::sort(order, {}, [&](int64_t dim) {
    return std::pair(dim != getDim() && extentOf(getIndices(), dim) == 1, dim);
  });
  return order;
}

InferredType SortOp::inferType() {
  if (rankOf(getInput()) == 0)
    return emitOpError() << "needs a row to sort";
  Extent length = sizesOf(getInput()).back();
  if (!assumeAtMost(0, getCount()) || !assumeAtMost(getCount(), length))
    return emitOpError() << "cannot take " << Sizes(getCount()).format() << " of "
                         << Sizes(length).format() << " values";
  if (!assumeAtMost(length, INT32_MAX))
    return emitOpError() << "takes rows of fewer than 2^31 values";
  return tensorTypeOf(sizesOf(getInput()).dropBack().followedBy(getCount()),
                      IntegerType::get(getContext(), 64));
}

bool SortOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 1; }

InferredType SuppressOp::inferType() {
  if (failed(verifyRank(*this, "eligible boxes", getEligible(), 2)))
    return failure();
  Sizes boxes = sizesOf(getEligible());
  if (failed(verifyShape(*this, "corners", getCorners(), {boxes[0], 4, boxes[1]})) ||
      failed(verifyRank(*this, "threshold", getThreshold(), 0)) ||
      failed(verifyRank(*this, "limit", getLimit(), 0)) ||
      failed(verifySameElementType(*this, {getCorners(), getThreshold()})))
    return failure();
  return typeOf(getEligible());
}

void addIrregularOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/IrregularOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/IrregularOps.cpp.inc"
