#pragma once

// What the kernels of attention share.

#include "compiler/lowering/Region.h"
#include "dialect/LinearOps.h"

namespace tcc {

/// The matrices of one head, each with a row for each query or key.
struct AttentionHead {
  StreamedAttentionOp op;
  View query, key, value, result;
  std::optional<View> mask, bounds;

  /// `position` is along the dimensions before those of the matrices.
  AttentionHead(LinalgBuilder &b, BoundRegion &region, llvm::ArrayRef<Scalar> position);

  Extent keys() const { return key.shape().front(); }
  DType dtype() const { return dtypeOf(op->getResult(0)); }

  Scalar exp(Scalar x) const;
};

ReductionSpec matrixProduct(LinalgBuilder &b, DType dtype, RegisterTileAttr tile, const View &lhs,
                            const View &rhs);
ReductionSpec overRows(LinalgBuilder &b, Reduction kind, DType dtype, const View &rows);

Scalar maskScore(Scalar score, Scalar mask);
/// What to take off scores with this maximum. It is finite, so that hidden keys weigh nothing.
Scalar shiftFor(Scalar largest);
/// One over the sum of the weights, which is one or more unless the query saw no key.
Scalar normalizerOf(Scalar total);

/// Builds a task for each query of each head.
void lowerQueriesSingly(LinalgBuilder &b, BoundRegion &region);

void lowerAttentionGradients(LinalgBuilder &b, BoundRegion &region);

} // namespace tcc
