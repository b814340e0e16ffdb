#include "compiler/lowering/anchors/AttentionParts.h"

#include "dialect/Liberties.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace tcc {

AttentionHead::AttentionHead(LinalgBuilder &b, BoundRegion &region, ArrayRef<Scalar> position)
    : op(region.anchor<StreamedAttentionOp>()), result(b.at(region.result, position)) {
  Extent queries = result.shape().front(), keys = sizesOf(op.getKey()).takeBack(2).front();
  auto matrixOf = [&](Value operand, const Sizes &matrix) {
    Sizes shape = region.result.shape().dropBack(2).followedBy(matrix);
    return b.at(region.viewOf(operand).broadcastTo(shape), position);
  };
  query = matrixOf(op.getQuery(), {queries, sizesOf(op.getQuery()).back()});
  key = matrixOf(op.getKey(), {keys, query.shape().back()});
  value = matrixOf(op.getValue(), {keys, result.shape().back()});
  if (op.getMask())
    mask = matrixOf(op.getMask(), {queries, keys});
  if (op.getBounds())
    bounds = matrixOf(op.getBounds(), {queries, 2});
}

Scalar AttentionHead::exp(Scalar x) const {
  Scalar y = x.apply<math::ExpOp>();
  if (isExact(op))
    makeExact(Value(y).getDefiningOp());
  return y;
}

ReductionSpec matrixProduct(LinalgBuilder &b, DType dtype, RegisterTileAttr tile, const View &lhs,
                            const View &rhs) {
  return {Reduction::Sum,
          dtype,
          rhs.shape()[0],
          {{b.memref(lhs), {b.loop(0), b.loop(2)}}, {b.memref(rhs), {b.loop(2), b.loop(1)}}},
          addProduct,
          tile,
          /*vectorLoop=*/1};
}

ReductionSpec overRows(LinalgBuilder &b, Reduction kind, DType dtype, const View &rows) {
  return {kind,
          dtype,
          rows.shape()[0],
          {{b.memref(rows), {b.loop(1), b.loop(0)}}},
          [kind](Scalar partial, ArrayRef<Scalar> x) { return combine(kind, partial, x[0]); }};
}

Scalar maskScore(Scalar score, Scalar mask) {
  Scalar hidden = score.constant(-INFINITY);
  return mask.isFloat() ? select(equal(mask, hidden), hidden, score + mask)
                        : select(equal(mask, 0), hidden, score);
}

Scalar shiftFor(Scalar largest) {
  return select(equal(largest, -INFINITY), largest.constant(0), largest);
}

Scalar normalizerOf(Scalar total) { return 1 / maximum(total, total.constant(0.5)); }

} // namespace tcc
