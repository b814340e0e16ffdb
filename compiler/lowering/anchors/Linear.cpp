#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/NarrowFactors.h"
#include "dialect/LinearOps.h"

using namespace mlir;

namespace tcc {
namespace {

void lowerMatmul(LinalgBuilder &b, BoundRegion &region) {
  auto matmul = region.anchor<MatmulOp>();
  Sizes batch = region.result.shape().dropBack(2);
  int64_t rank = batch.size() + 2;
  AffineExpr row = b.loop(rank - 2), column = b.loop(rank - 1), inner = b.loop(rank);

  auto batched = [&](const View &view, AffineExpr first, AffineExpr second) {
    Operand operand{b.memref(view.broadcastTo(batch.followedBy(view.shape().takeBack(2))))};
    for (size_t dim = 0; dim < batch.size(); ++dim)
      operand.indices.push_back(b.loop(dim));
    operand.indices.append({first, second});
    return operand;
  };
  Factors factors(b, region);
  Operand lhs = batched(factors.input, row, inner), rhs;
  const View &weights = region.viewOf(matmul.getRhs());
  if (matmul.getRhs().getDefiningOp<UnpackOp>())
    rhs = {b.panels(weights, 0, region.result.shape().back()), {column, inner}};
  else
    rhs = batched(weights, inner, column);

  ReductionSpec reduction{
      Reduction::Sum,         dtypeOf(matmul),         {factors.input.shape().back()}, {lhs, rhs},
      factors.step,           region.op.getTileAttr(),
      /*vectorLoop=*/rank - 1};
  lowerReduction(b, region, reduction, region.result.shape());
}

} // namespace

void addLinearLowerings(AnchorLowerings &lowerings) { lowerings.add<MatmulOp>(lowerMatmul); }

} // namespace tcc
