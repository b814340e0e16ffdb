#include "compiler/export/GraphWriter.h"
#include "dialect/ElementwiseOps.h"

using namespace mlir;

namespace tcc::onnx {
namespace {

/// The operands of an op, in a type that runtimes compute on.
struct Operands {
  Operands(GraphWriter &w, Operation *op) : w(w), dtype(computedType(dtypeOf(op->getOperand(0)))) {
    for (Value operand : op->getOperands())
      ids.push_back(w.as(operand, dtype));
  }

  const Id &operator[](size_t i) const { return ids[i]; }
  Id number(double value) const { return w.scalar(dtype, value); }

  GraphWriter &w;
  DType dtype;
  std::vector<Id> ids;
};

template <typename Op>
void addFormula(NodeWriters &writers,
                std::function<Id(GraphWriter &, const Operands &, Op)> formula) {
  writers.add<Op>([formula](GraphWriter &w, Op op) {
    Operands x(w, op);
    return w.cast(formula(w, x, op), x.dtype, dtypeOf(op));
  });
}

template <typename Op>
void addPlain(NodeWriters &writers, const char *name) {
  addFormula<Op>(writers,
                 [name](GraphWriter &w, const Operands &x, Op) { return w.node(name, x.ids); });
}

template <typename Op>
void addBitwise(NodeWriters &writers, const char *name) {
  writers.add<Op>([name](GraphWriter &w, Op op) {
    return w.node(std::string(dtypeOf(op) == DType::Bool ? "" : "Bitwise") + name,
                  {w.of(op.getLhs()), w.of(op.getRhs())});
  });
}

/// A runtime may stop at an integer divisor of zero, even where a check or a mask has it in hand.
Id safeDivisor(GraphWriter &w, const Operands &x, Value divisor) {
  if (isFloat(x.dtype) || getSplat(divisor).value_or(0) != 0)
    return x[1];
  return w.node("Where", {w.node("Equal", {x[1], x.number(0)}), x.number(1), x[1]});
}

Id writeDiv(GraphWriter &w, const Operands &x, DivOp op) {
  return w.node("Div", {x[0], safeDivisor(w, x, op.getRhs())});
}

Id writeRem(GraphWriter &w, const Operands &x, RemOp op) {
  if (isFloat(x.dtype))
    return w.node("Mod", x.ids, {{"fmod", 1}});
  Id divisor = safeDivisor(w, x, op.getRhs());
  return w.node("Sub", {x[0], w.node("Mul", {w.node("Div", {x[0], divisor}), divisor})});
}

Id writeRelu(GraphWriter &w, const Operands &x, ReluOp) {
  return isFloat(x.dtype) ? w.node("Relu", x.ids) : w.node("Max", {x[0], x.number(0)});
}

Id writeSilu(GraphWriter &w, const Operands &x, SiluOp) {
  return w.node("Mul", {x[0], w.node("Sigmoid", x.ids)});
}

Id writeLeakyRelu(GraphWriter &w, const Operands &x, LeakyReluOp op) {
  if (sizesOf(op.getLhs()) != sizesOf(op) || x.dtype != DType::F32)
    return w.node("Where", {w.node("Greater", {x[0], x.number(0)}), x[0], w.node("Mul", x.ids)});
  if (std::optional<double> slope = getSplat(op.getRhs()))
    return w.node("LeakyRelu", x[0], {{"alpha", static_cast<float>(*slope)}});
  return w.node("PRelu", x.ids);
}

/// tanh(x / 2) * (exp(x) + 1), which loses nothing near zero.
Id writeExpm1(GraphWriter &w, const Operands &x, Expm1Op) {
  Id half = w.node("Tanh", {w.node("Mul", {x[0], x.number(0.5)})});
  return w.node("Mul", {half, w.node("Add", {w.node("Exp", x.ids), x.number(1)})});
}

/// Near zero, x / (u - 1) undoes the rounding of u = 1 + x.
Id writeLog1p(GraphWriter &w, const Operands &x, Log1pOp) {
  Id one = x.number(1), u = w.node("Add", {x[0], one}), log = w.node("Log", {u});
  Id mended = w.node("Mul", {log, w.node("Div", {x[0], w.node("Sub", {u, one})})});
  Id small = w.node("Where", {w.node("Equal", {u, one}), x[0], mended});
  return w.node("Where", {w.node("Less", {x[0], one}), small, log});
}

Id writeCompare(GraphWriter &w, CompareOp op) {
  constexpr std::array names = {"Equal",       "Equal",   "Less",
                                "LessOrEqual", "Greater", "GreaterOrEqual"};
  Id holds = w.node(names[static_cast<size_t>(op.getPredicate())], Operands(w, op).ids);
  return op.getPredicate() == Comparison::Ne ? w.node("Not", {holds}) : holds;
}

Id writeWhere(GraphWriter &w, WhereOp op) {
  DType dtype = dtypeOf(op), wide = dtype == DType::BF16 ? DType::F32 : computedType(dtype);
  return w.cast(w.node("Where", {w.of(op.getCondition()), w.as(op.getIfTrue(), wide),
                                 w.as(op.getIfFalse(), wide)}),
                wide, dtype);
}

/// ONNX leaves a float beyond an integer's range undefined, but wraps integers.
Id writeCast(GraphWriter &w, CastOp op) {
  DType from = dtypeOf(op.getInput()), to = dtypeOf(op);
  DType between = isFloat(from) && to != DType::Bool && to < DType::I32 ? DType::I64 : from;
  return w.cast(w.as(op.getInput(), between), between, to);
}

Id writeSaturate(GraphWriter &w, SaturateOp op) {
  return w.node("QuantizeLinear", {w.of(op.getInput()), w.scalar(DType::F32, 1)});
}

} // namespace

void addElementwiseNodes(NodeWriters &writers) {
  addPlain<AddOp>(writers, "Add");
  addPlain<SubOp>(writers, "Sub");
  addPlain<MulOp>(writers, "Mul");
  addPlain<PowOp>(writers, "Pow");
  addPlain<MaximumOp>(writers, "Max");
  addPlain<MinimumOp>(writers, "Min");
  addPlain<NegOp>(writers, "Neg");
  addPlain<AbsOp>(writers, "Abs");
  addPlain<FloorOp>(writers, "Floor");
  addPlain<CeilOp>(writers, "Ceil");
  addPlain<RoundOp>(writers, "Round");
  addPlain<SqrtOp>(writers, "Sqrt");
  addPlain<ExpOp>(writers, "Exp");
  addPlain<LogOp>(writers, "Log");
  addPlain<SinOp>(writers, "Sin");
  addPlain<CosOp>(writers, "Cos");
  addPlain<AtanOp>(writers, "Atan");
  addPlain<TanhOp>(writers, "Tanh");
  addPlain<ErfOp>(writers, "Erf");
  addPlain<SigmoidOp>(writers, "Sigmoid");
  addPlain<GeluOp>(writers, "Gelu");
  addPlain<DetachOp>(writers, "Identity");
  addBitwise<AndOp>(writers, "And");
  addBitwise<OrOp>(writers, "Or");
  addBitwise<XorOp>(writers, "Xor");
  addFormula<DivOp>(writers, writeDiv);
  addFormula<RemOp>(writers, writeRem);
  addFormula<ReluOp>(writers, writeRelu);
  addFormula<SiluOp>(writers, writeSilu);
  addFormula<LeakyReluOp>(writers, writeLeakyRelu);
  addFormula<Expm1Op>(writers, writeExpm1);
  addFormula<Log1pOp>(writers, writeLog1p);
  writers.add<CompareOp>(writeCompare);
  writers.add<WhereOp>(writeWhere);
  writers.add<CastOp>(writeCast);
  writers.add<SaturateOp>(writeSaturate);
}

} // namespace tcc::onnx
