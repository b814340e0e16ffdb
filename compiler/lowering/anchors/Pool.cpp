#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/NarrowFactors.h"
#include "compiler/lowering/anchors/Windows.h"
#include "dialect/Anchors.h"
#include "dialect/PoolOps.h"

using namespace mlir;

namespace tcc {
namespace {

template <Reduction Kind>
void lowerPool(LinalgBuilder &b, BoundRegion &region) {
  Operation *pool = region.op.getAnchor();
  Operand windows = slidingInput(b, region, b.memref(region.viewOf(pool->getOperand(0))),
                                 {b.loop(0), b.loop(1)}, 4);
  ReductionSpec reduction{Kind,
                          dtypeOf(pool->getResult(0)),
                          {getWindow(pool, 0).kernel, getWindow(pool, 1).kernel},
                          {windows},
                          [pool](Scalar partial, ArrayRef<Scalar> x) {
                            return combine(Kind, partial, widenElement(x[0], pool->getOperand(0)));
                          },
                          region.op.getTileAttr(),
                          /*vectorLoop=*/1};
  lowerReduction(b, region, reduction, region.result.shape());
}

} // namespace

void addPoolLowerings(AnchorLowerings &lowerings) {
  lowerings.add<MaxPool2dOp>(lowerPool<Reduction::Max>);
  lowerings.add<SumPool2dOp>(lowerPool<Reduction::Sum>);
}

} // namespace tcc
