#include "compiler/lowering/AnchorLowerings.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

void lowerRange(LinalgBuilder &b, BoundRegion &region) {
  b.forAll(1, [&](Scalar) { b.count(region.result, region.anchor<RangeOp>().getStart()); });
}

} // namespace

void addShapeLowerings(AnchorLowerings &lowerings) { lowerings.add<RangeOp>(lowerRange); }

} // namespace tcc
