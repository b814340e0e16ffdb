#include "compiler/import/onnx/ops/Products.h"

#include "compiler/import/compose/Einsum.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/onnx/OpTable.h"

namespace tcc::onnx {
namespace {

Value gemm(Node &node) {
  Value a = node.inputOfRank(0, 1);
  a = transposeIf(node, "transA", a);
  Value b = transposeIf(node, "transB", node.inputOfRank(1, 2, 2)), addend = node.optionalInput(2);
  double alpha = node.real("alpha", 1), beta = node.real("beta", 1);
  if (isFloat(dtypeOf(a)) || (alpha == std::trunc(alpha) && beta == std::trunc(beta)))
    return compose::gemm(node.g, a, b, addend, alpha, beta);

  Expr sum = Expr(node.g, compose::matmul(node.g, a, b)).cast(DType::F64) * alpha;
  if (addend)
    sum = sum + Expr(node.g, addend).cast(DType::F64) * beta;
  return sum.cast(dtypeOf(a));
}

} // namespace

Value transposeIf(Node &node, Name flag, Value x) {
  int64_t rank = rankOf(x);
  return node.flag(flag) && rank > 1 ? node.g.swapDims(x, rank - 2, rank - 1) : x;
}

void addProductOps(OpTable &ops) {
  ops.add("MatMul",
          [](Node &node) { return compose::matmul(node.g, node.input(0), node.input(1)); });
  ops.add("Gemm", gemm);
  ops.add("Einsum",
          [](Node &node) { return compose::einsum(node.g, node.text("equation"), node.inputs()); });
}

} // namespace tcc::onnx
