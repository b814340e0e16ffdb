#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/anchors/Scan.h"
#include "dialect/ReduceOps.h"

using namespace mlir;

namespace tcc {
namespace {

void lowerReduce(LinalgBuilder &b, BoundRegion &region) {
  auto reduce = region.anchor<ReduceOp>();
  Sizes space = region.result.shape(), steps;
  int64_t rank = space.size();
  SmallVector<AffineExpr> indices;
  for (int64_t dim = 0; dim < rank; ++dim)
    indices.push_back(b.loop(dim));
  for (int64_t dim : region.op.getOrderAttr().asArrayRef()) {
    if (!llvm::is_contained(reduce.getDims(), dim))
      continue;
    space[dim] = extentOf(reduce.getInput(), dim);
    indices[dim] = b.loop(rank + steps.size());
    steps.push_back(space[dim]);
  }

  RegionFormula prologue(b, region, reduce.getInput());
  ReductionSpec reduction{reduce.getKind(), dtypeOf(reduce), steps};
  for (const View &input : prologue.inputs(space))
    reduction.inputs.push_back({b.memref(input), indices});
  reduction.widens = dtypeOf(reduce) != dtypeOf(reduce.getInput());
  reduction.step = [prologue, kind = reduce.getKind()](Scalar partial, ArrayRef<Scalar> x) {
    Scalar term = prologue.build(x);
    return combine(kind, partial, term.isFloat() ? term.toFloat(partial.bits()) : term);
  };
  lowerReduction(b, region, reduction, region.result.shape());
}

} // namespace

void addReduceLowerings(AnchorLowerings &lowerings) {
  lowerings.add<ReduceOp>(lowerReduce);
  lowerings.add<ScanOp>(lowerScan);
}

} // namespace tcc
