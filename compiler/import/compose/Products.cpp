#include "compiler/import/compose/Products.h"

using mlir::Value;

namespace tcc::compose {

Value matmul(GraphBuilder &g, Value a, Value b) {
  require(rankOf(a) > 0 && rankOf(b) > 0, "a scalar is no operand of a matrix product");
  Value y =
      g.matmul(rankOf(a) == 1 ? g.unsqueeze(a, 0) : a, rankOf(b) == 1 ? g.unsqueeze(b, 1) : b);
  Shape added;
  if (rankOf(a) == 1)
    added.push_back(rankOf(y) - 2);
  if (rankOf(b) == 1)
    added.push_back(rankOf(y) - 1);
  return added.empty() ? y : g.squeeze(y, added);
}

Value gemm(GraphBuilder &g, Value a, Value b, Value addend, double alpha, double beta) {
  Value y = matmul(g, a, b);
  if (alpha != 1)
    y = g.mul(y, alpha);
  // With a beta of zero, not even a NaN in the addend counts.
  if (!addend || beta == 0)
    return y;
  return g.add(y, beta == 1 ? addend : g.mul(addend, beta));
}

} // namespace tcc::compose
