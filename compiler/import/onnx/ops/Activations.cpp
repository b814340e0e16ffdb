#include "compiler/import/onnx/ops/Activations.h"
#include "compiler/import/onnx/OpTable.h"
#include "runtime/support/Text.h"

#include <cfloat>

namespace tcc::onnx {
namespace {

const std::vector<Activation> &activations() {
  static const std::vector<Activation> all = {
      {"Relu", {}, [](Expr x, double, double) { return x.apply<ReluOp>(); }},
      {"Sigmoid", {}, [](Expr x, double, double) { return x.apply<SigmoidOp>(); }},
      {"Tanh", {}, [](Expr x, double, double) { return x.apply<TanhOp>(); }},
      {"HardSwish", {}, [](Expr x, double, double) { return compose::hardSwish(x); }},
      {"Mish", {}, [](Expr x, double, double) { return compose::mish(x); }},
      {"Softplus", {}, [](Expr x, double, double) { return compose::softplus(x); }},
      {"Softsign", {}, [](Expr x, double, double) { return x / (x.apply<AbsOp>() + 1); }},
      {"LeakyRelu",
       {{"alpha", 0.01F}},
       [](Expr x, double alpha, double) { return x.apply<LeakyReluOp>(alpha); }},
      {"ThresholdedRelu",
       {{"alpha", 1}},
       [](Expr x, double alpha, double) { return (x > alpha).select(x, 0); }},
      {"Elu", {{"alpha", 1}}, [](Expr x, double alpha, double) { return compose::elu(x, alpha); }},
      {"Celu",
       {{"alpha", 1}},
       [](Expr x, double alpha, double) { return compose::elu(x, alpha, 1, 1 / alpha); }},
      {"Selu",
       {{"alpha", 1.6732632423543772}, {"gamma", 1.0507009873554805}},
       [](Expr x, double alpha, double gamma) { return compose::elu(x, alpha, gamma); }},
      {"HardSigmoid", {{"alpha", 0.2F}, {"beta", 0.5}}, compose::hardSigmoid},
      {"Swish", {{"alpha", 1}}, [](Expr x, double alpha, double) { return swish(x, alpha); }},
      {"Affine",
       {{"alpha", 1}, {"beta", 0}},
       [](Expr x, double alpha, double beta) { return x * alpha + beta; }},
      {"ScaledTanh",
       {{"alpha", 1}, {"beta", 1}},
       [](Expr x, double alpha, double beta) { return (x * beta).apply<TanhOp>() * alpha; }},
  };
  return all;
}

Value activate(Node &node, const Activation &activation) {
  std::array<double, 2> values = {};
  for (auto [parameter, value] : llvm::zip(activation.parameters, values))
    value = node.real(parameter.name, parameter.otherwise);
  Expr x = activation.name == "Relu" ? node.expr(0) : node.floatExpr(0);
  return activation.apply(x, values[0], values[1]);
}

Expr gelu(Node &node) {
  Expr x = node.floatExpr(0);
  return node.choose("approximate", {"none", "tanh"}) ? compose::geluTanh(x) : x.apply<GeluOp>();
}

Value clip(Expr x, Value low, Value high) {
  if (low)
    x = x.apply<MaximumOp>(low);
  return high ? x.apply<MinimumOp>(high) : x;
}

/// A bound that is left out is the largest finite float, so an infinity is clipped all the same.
Value clipByAttributes(Node &node) {
  return clip(node.floatExpr(0), node.g.scalar(node.input(0), node.real("min", -FLT_MAX)),
              node.g.scalar(node.input(0), node.real("max", FLT_MAX)));
}

/// Here it is the largest finite value of the input's type.
Value clipByInputs(Node &node) {
  DType dtype = dtypeOf(node.stored(0));
  auto bound = [&](size_t i, bool isLow) -> Value {
    if (node.has(i))
      return node.g.reshape(node.input(i), {});
    if (!isFloat(dtype))
      return {};
    auto type = llvm::cast<mlir::FloatType>(typeOf(node.stored(0)).getElementType());
    return node.g.scalar(
        node.input(0),
        llvm::APFloat::getLargest(type.getFloatSemantics(), isLow).convertToDouble());
  };
  return clip(node.expr(0), bound(1, true), bound(2, false));
}

Value prelu(Node &node) {
  Expr x = node.expr(0);
  if (isFloat(x.dtype()))
    return x.apply<LeakyReluOp>(node.input(1));
  return (x < 0).select(x * node.input(1), x);
}

Value shrink(Node &node) {
  DType dtype = dtypeOf(node.input(0));
  Expr x = node.expr(0).cast(isFloat(dtype) ? dtype : DType::F64);
  double limit = node.real("lambd", 0.5), bias = node.real("bias", 0);
  return (x < -limit).select(x + bias, (x > limit).select(x - bias, 0)).cast(dtype);
}

} // namespace

Expr swish(Expr x, double alpha) {
  return alpha == 1 ? x.apply<SiluOp>() : x * (x * alpha).apply<SigmoidOp>();
}

const Activation &findActivation(Name name) {
  for (const Activation &activation : activations())
    if (llvm::StringRef(name).equals_insensitive(activation.name))
      return activation;
  throw Error("the activation " + quote(name) + " is not supported");
}

void addActivationOps(OpTable &ops) {
  for (const Activation &activation : activations())
    ops.add(std::string(activation.name), [&](Node &node) { return activate(node, activation); });
  ops.add("Gelu", gelu);
  ops.add("GeGLU", [](Node &node) { return gelu(node) * node.input(1); });
  ops.add("SwiGLU", [](Node &node) {
    return swish(node.floatExpr(0), node.real("alpha", 1)) * node.input(1);
  });
  ops.add("Clip", clipByAttributes);
  ops.add("Clip", 11, clipByInputs);
  ops.add("PRelu", prelu);
  ops.add("Shrink", shrink);
}

} // namespace tcc::onnx
