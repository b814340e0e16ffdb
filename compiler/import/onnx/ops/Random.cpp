#include "compiler/import/compose/Random.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/TensorLoader.h"

namespace tcc::onnx {
namespace {

/// The instance's seed decides the draws, and the node's own does not.
DType typeOfDraw(Node &node, DType otherwise) {
  node.ignore("seed");
  return node.hasAttribute("dtype") ? decodeType(node.integer("dtype")) : otherwise;
}

void addDraw(OpTable &ops, const std::string &name, Expr (*draw)(Node &, const Sizes &, DType)) {
  auto set = [=](Node &node, const Sizes &shape, DType otherwise) {
    DType dtype = typeOfDraw(node, otherwise);
    node.setResultAs(dtype, draw(node, shape, dtype));
    return Value();
  };
  ops.add(name, [=](Node &node) { return set(node, node.ints("shape"), DType::F32); });
  ops.add(name + "Like",
          [=](Node &node) { return set(node, sizesOf(node.stored(0)), dtypeOf(node.stored(0))); });
}

Expr uniform(Node &node, const Sizes &shape, DType dtype) {
  return compose::randomUniform(node.g, shape, dtype) *
             (node.real("high", 1) - node.real("low", 0)) +
         node.real("low", 0);
}

Expr normal(Node &node, const Sizes &shape, DType dtype) {
  return compose::randomNormal(node.g, shape, dtype) * node.real("scale", 1) + node.real("mean", 0);
}

Value bernoulli(Node &node) {
  node.setOutput(
      0, {compose::randomFlags(node.floatExpr(0)).cast(typeOfDraw(node, dtypeOf(node.stored(0))))});
  return {};
}

Value multinomial(Node &node) {
  Expr scores = node.floatExpr(0);
  Expr weights =
      (scores - node.g.reduce(Reduction::Max, node.inputOfRank(0, 2, 2), 1)).apply<ExpOp>();
  Value drawn =
      compose::drawPositions(weights, node.integer("sample_size", 1), /*withReplacement=*/true);
  node.setOutput(0, {node.g.cast(drawn, typeOfDraw(node, DType::I32))});
  return {};
}

} // namespace

void addRandomOps(OpTable &ops) {
  addDraw(ops, "RandomUniform", uniform);
  addDraw(ops, "RandomNormal", normal);
  ops.add("Bernoulli", bernoulli);
  ops.add("Multinomial", multinomial);
}

} // namespace tcc::onnx
