#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Einsum.h"
#include "compiler/import/onnx/OpTable.h"

namespace tcc::onnx {
namespace {

Value gemm(Node &node) {
  auto matrix = [&](size_t i, Name transposed) {
    Value x = node.inputOfRank(i, 2, 2);
    return node.flag(transposed) ? node.g.swapDims(x, 0, 1) : x;
  };
  Value a = matrix(0, "transA"), b = matrix(1, "transB"), addend = node.optionalInput(2);
  double alpha = node.real("alpha", 1), beta = node.real("beta", 1);
  if (isFloat(dtypeOf(a)) || (alpha == std::trunc(alpha) && beta == std::trunc(beta)))
    return compose::gemm(node.g, a, b, addend, alpha, beta);

  Expr sum = Expr(node.g, node.g.matmul(a, b)).cast(DType::F64) * alpha;
  if (addend)
    sum = sum + Expr(node.g, addend).cast(DType::F64) * beta;
  return sum.cast(dtypeOf(a));
}

} // namespace

void addProductOps(OpTable &ops) {
  ops.add("MatMul",
          [](Node &node) { return compose::matmul(node.g, node.input(0), node.input(1)); });
  ops.add("Gemm", gemm);
  ops.add("Einsum",
          [](Node &node) { return compose::einsum(node.g, node.text("equation"), node.inputs()); });
}

} // namespace tcc::onnx
