#include "compiler/lowering/NarrowFactors.h"
#include "dialect/LinearOps.h"

using namespace mlir;

namespace tcc {

ReductionSpec lowerMatmul(LinalgBuilder &b, BoundRegion &region) {
  auto matmul = cast<MatmulOp>(region.op.getAnchor());
  Dims batch = region.result.shape().drop_back(2);
  int64_t rank = batch.size() + 2;
  AffineExpr row = b.loop(rank - 2), column = b.loop(rank - 1), inner = b.loop(rank);

  auto batched = [&](const View &view, AffineExpr first, AffineExpr second) {
    Shape shape(batch);
    llvm::append_range(shape, view.shape().take_back(2));
    Operand operand{b.memref(view.broadcastTo(shape))};
    for (size_t dim = 0; dim < batch.size(); ++dim)
      operand.indices.push_back(b.loop(dim));
    operand.indices.append({first, second});
    return operand;
  };
  Factors factors(b, region);
  Operand lhs = batched(factors.input, row, inner), rhs;
  const View &weights = region.viewOf(matmul.getRhs());
  if (int64_t width = weights.shape().back(); matmul.getRhs().getDefiningOp<UnpackOp>())
    rhs = {b.memref(weights), {column.floorDiv(width), inner, column % width}};
  else
    rhs = batched(weights, inner, column);

  return {
      Reduction::Sum,         dtypeOf(matmul),         {factors.input.shape().back()}, {lhs, rhs},
      factors.step,           region.op.getTileAttr(),
      /*vectorLoop=*/rank - 1};
}

} // namespace tcc
