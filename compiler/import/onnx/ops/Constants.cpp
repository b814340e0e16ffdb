#include "compiler/import/compose/Random.h"
#include "compiler/import/compose/Training.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/TensorLoader.h"
#include "dialect/Dialect.h"

#include <cmath>

namespace tcc::onnx {
namespace {

using Kind = AttributeProto::Kind;

Value constantOf(Node &node) {
  GraphBuilder &g = node.g;
  if (node.hasAttribute("sparse_value"))
    return node.surroundings.loadTensor(node.attribute("sparse_value", Kind::SparseTensor));
  if (node.hasAttribute("value_int"))
    return g.fullInt({}, DType::I64, node.integer("value_int"));
  if (node.hasAttribute("value_float"))
    return g.full({}, DType::F32, node.real("value_float"));
  if (node.hasAttribute("value_ints")) {
    Shape values = node.ints("value_ints");
    return g.intConstant(std::ssize(values), values);
  }
  if (node.hasAttribute("value_floats")) {
    std::vector<double> values = node.reals("value_floats");
    return g.realConstant(std::ssize(values), DType::F32, values);
  }
  require(!node.hasAttribute("value_string") && !node.hasAttribute("value_strings"),
          "strings are not supported");
  return node.surroundings.loadTensor(node.attribute("value", Kind::Tensor));
}

Value constantOfShape(Node &node) {
  GraphBuilder &g = node.g;
  Sizes shape = node.sizes(0, "the shape");
  checkShape(shape);
  Value value = node.hasAttribute("value")
                    ? node.surroundings.loadTensor(node.attribute("value", Kind::Tensor))
                    : g.full({}, DType::F32, 0);
  node.setOutput(0, {g.broadcast(g.reshape(value, {}), shape)});
  return {};
}

int64_t countIntegerSteps(int64_t start, int64_t limit, int64_t delta) {
  int64_t span = 0;
  require(!llvm::SubOverflow(limit, start, span) && span != INT64_MIN, "the range is too long");
  if ((span > 0) != (delta > 0) || span == 0)
    return 0;
  return span / delta + (span % delta != 0);
}

Extent countSteps(Node &node) {
  GraphBuilder &g = node.g;
  if (!llvm::all_of(node.inputs(), [&](Value x) { return g.tryEvaluate(x).has_value(); })) {
    auto real = [&](size_t i) { return Expr(g, g.reshape(node.input(i), {})).cast(DType::F64); };
    g.checkAtRunTime(real(2).equals(0), "the step of a range is zero");
    return g.measure(
        ((real(1) - real(0)) / real(2)).apply<CeilOp>().cast(DType::I64).apply<ReluOp>());
  }
  double delta = node.knownReal(2, "the step");
  require(delta != 0, "the step is zero");
  double count =
      isFloat(dtypeOf(node.input(0)))
          ? std::ceil((node.knownReal(1, "the limit") - node.knownReal(0, "the start")) / delta)
          : countIntegerSteps(node.knownInt(0, "the start"), node.knownInt(1, "the limit"),
                              node.knownInt(2, "the step"));
  require(count <= maxElements, "the range is too long");
  return static_cast<int64_t>(std::max(count, 0.0));
}

Value range(Node &node) {
  GraphBuilder &g = node.g;
  node.ignore("stash_type");
  Expr steps(g, g.cast(g.iota(countSteps(node)), dtypeOf(node.input(0))));
  return steps * g.reshape(node.input(2), {}) + g.reshape(node.input(0), {});
}

Value eyeLike(Node &node) {
  GraphBuilder &g = node.g;
  Sizes shape = sizesOf(node.inputOfRank(0, 2, 2));
  Value offset = g.sub(g.iota(shape[1], 1, 2), g.iota(shape[0], 0, 2));
  Value onDiagonal =
      g.compare(Comparison::Eq, offset, g.fullInt({}, DType::I64, node.integer("k", 0)));
  DType dtype =
      node.hasAttribute("dtype") ? decodeType(node.integer("dtype")) : dtypeOf(node.stored(0));
  node.setOutput(0, {g.cast(onDiagonal, dtype)});
  return {};
}

Value castTo(Node &node, DType dtype) {
  // These concern 8-bit floats only.
  node.ignore("saturate");
  node.ignore("round_mode");
  Value x = node.stored(0);
  node.setOutput(0, {dtypeOf(x) == dtype ? x : compose::convert(node.expr(0), dtypeOf(x), dtype)});
  return {};
}

/// The caller says with each call whether to drop, and how much.
Value dropoutByData(Node &node) {
  GraphBuilder &g = node.g;
  Expr x = node.floatExpr(0), isTraining(g, g.reshape(node.input(2), {}));
  Expr ratio = isTraining.select(
      node.has(1) ? Expr(g, g.reshape(node.input(1), {})).cast(x.dtype()) : x.like(0.5), 0);
  Expr kept = compose::randomFlags({g, g.broadcast(x.like(1) - ratio, sizesOf(x))});
  node.setOutput(1, {kept});
  return kept.select(x / (x.like(1) - ratio), 0);
}

Value dropout(Node &node) {
  node.ignore("ratio");
  node.ignore("seed");
  if (node.isFromData(2))
    return dropoutByData(node);
  bool training = node.has(2) && node.knownInt(2, "the training mode");
  // Asked for in either mode, since an input that nothing asks for is refused.
  bool hasRatio = static_cast<bool>(node.operand(1));
  double ratio = !training ? 0 : hasRatio ? node.knownReal(1, "the ratio") : 0.5;
  Value x = node.stored(0), kept = node.g.full(sizesOf(x), DType::Bool, 1);
  if (ratio == 0) {
    node.setOutput(0, {x});
  } else {
    Expr noise = compose::dropout(Expr(node.g, kept).cast(dtypeOf(node.input(0))), ratio);
    node.setResult(noise * node.input(0));
    kept = noise.differs(0);
  }
  if (node.wants(1))
    node.setOutput(1, {node.g.cast(kept, node.opset < 10 ? dtypeOf(x) : DType::Bool)});
  return {};
}

} // namespace

void addConstantOps(OpTable &ops) {
  ops.add("Constant", constantOf);
  ops.add("ConstantOfShape", constantOfShape);
  ops.add("Range", range);
  ops.add("EyeLike", eyeLike);
  ops.add("Cast", [](Node &node) { return castTo(node, decodeType(node.integer("to"))); });
  ops.add("CastLike", [](Node &node) { return castTo(node, dtypeOf(node.stored(1))); });
  ops.add("Dropout", dropout);
  ops.add("Identity", [](Node &node) {
    node.setOutput(0, node.operand(0));
    return Value();
  });
}

} // namespace tcc::onnx
