#include "compiler/import/onnx/OpTable.h"
#include "dialect/Dialect.h"

namespace tcc::onnx {
namespace {

Value foldInputs(Node &node, compose::Binary formula) {
  Expr result = node.expr(0);
  for (size_t i = 1; i < node.inputCount(); ++i)
    result = formula(result, node.expr(i));
  return result;
}

/// The result has the base's type, whatever the exponent's.
Value power(Node &node) {
  Expr base = node.expr(0), exponent = node.expr(1);
  DType dtype = base.dtype();
  DType common = isFloat(dtype) ? dtype : isFloat(exponent.dtype()) ? DType::F64 : DType::I64;
  return compose::power(base.cast(common), exponent.cast(common)).cast(dtype);
}

Value modulo(Node &node) {
  Expr a = node.expr(0), b = node.expr(1);
  return node.flag("fmod") ? a.apply<RemOp>(b) : compose::floorRemainder(a, b);
}

Value shift(Node &node) {
  require(node.hasAttribute("direction"), "the attribute 'direction' is missing");
  require(isInteger(dtypeOf(node.stored(0))), "only integers can be shifted");
  auto direction = node.choice<Expr (*)(Expr, Expr)>(
      "direction", {{"LEFT", compose::shiftLeft}, {"RIGHT", compose::shiftRight}});
  return direction(node.expr(0), node.expr(1));
}

Value isInfinite(Node &node) {
  Expr x = node.floatExpr(0);
  bool positive = node.flag("detect_positive", true), negative = node.flag("detect_negative", true);
  if (positive && negative)
    return compose::isInfinite(x);
  if (positive || negative)
    return x.equals(positive ? HUGE_VAL : -HUGE_VAL);
  return node.g.full(sizesOf(x), DType::Bool, 0);
}

Value sign(Node &node) {
  Expr x = node.expr(0);
  return isFloat(x.dtype()) ? x.differs(x).select(x, compose::sign(x)) : compose::sign(x);
}

Value where(Node &node) {
  Value chosen = node.g.where(node.input(0), node.input(1), node.input(2));
  node.setResultAs(dtypeOf(node.stored(1)), chosen);
  return {};
}

void addDialectOps(OpTable &ops) {
  using compose::binary;
  using compose::unary;
  using Row = std::pair<const char *, compose::Unary>;
  for (Row row : {Row{"Abs", unary<AbsOp>},
                  {"Neg", unary<NegOp>},
                  {"Floor", unary<FloorOp>},
                  {"Ceil", unary<CeilOp>},
                  {"Round", unary<RoundOp>},
                  {"Sqrt", unary<SqrtOp>},
                  {"Exp", unary<ExpOp>},
                  {"Expm1", unary<Expm1Op>},
                  {"Log", unary<LogOp>},
                  {"Log1p", unary<Log1pOp>},
                  {"Sin", unary<SinOp>},
                  {"Cos", unary<CosOp>},
                  {"Atan", unary<AtanOp>},
                  {"Erf", unary<ErfOp>}})
    ops.add(row.first, [row](Node &node) { return row.second(node.expr(0)); });
  using Pair = std::pair<const char *, compose::Binary>;
  for (Pair row : {Pair{"Add", binary<AddOp>},
                   {"Sub", binary<SubOp>},
                   {"Mul", binary<MulOp>},
                   {"Div", binary<DivOp>},
                   {"And", binary<AndOp>},
                   {"Or", binary<OrOp>},
                   {"Xor", binary<XorOp>},
                   {"BitwiseAnd", binary<AndOp>},
                   {"BitwiseOr", binary<OrOp>},
                   {"BitwiseXor", binary<XorOp>}})
    ops.add(row.first, [row](Node &node) {
      Expr first = node.expr(0);
      return row.second(first, node.expr(1));
    });
  for (Pair row :
       {Pair{"Sum", binary<AddOp>}, {"Max", binary<MaximumOp>}, {"Min", binary<MinimumOp>}})
    ops.add(row.first, [row](Node &node) { return foldInputs(node, row.second); });
}

void addComparisons(OpTable &ops) {
  using Row = std::pair<const char *, Comparison>;
  for (Row row : {Row{"Equal", Comparison::Eq},
                  {"Less", Comparison::Lt},
                  {"LessOrEqual", Comparison::Le},
                  {"Greater", Comparison::Gt},
                  {"GreaterOrEqual", Comparison::Ge}})
    ops.add(row.first,
            [row](Node &node) { return node.g.compare(row.second, node.input(0), node.input(1)); });
}

void addComposedFunctions(OpTable &ops) {
  using Row = std::pair<const char *, Expr (*)(Expr)>;
  for (Row row : {Row{"Reciprocal", compose::reciprocal},
                  {"Tan", compose::tan},
                  {"Asin", compose::asin},
                  {"Acos", compose::acos},
                  {"Sinh", compose::sinh},
                  {"Cosh", compose::cosh},
                  {"Asinh", compose::asinh},
                  {"Acosh", compose::acosh},
                  {"Atanh", compose::atanh}})
    ops.add(row.first, [row](Node &node) { return row.second(node.floatExpr(0)); });
}

} // namespace

void addArithmeticOps(OpTable &ops) {
  addDialectOps(ops);
  addComparisons(ops);
  addComposedFunctions(ops);
  ops.add("Mean", [](Node &node) {
    return node.floatExpr(0).like(foldInputs(node, compose::binary<AddOp>)) / node.inputCount();
  });
  ops.add("Pow", power);
  ops.add("Mod", modulo);
  ops.add("BitShift", shift);
  for (const char *name : {"Not", "BitwiseNot"})
    ops.add(name, [](Node &node) { return ~node.expr(0); });
  ops.add("Sign", sign);
  ops.add("IsNaN", [](Node &node) { return node.g.isNan(node.floatExpr(0)); });
  ops.add("IsInf", isInfinite);
  ops.add("Where", where);
}

} // namespace tcc::onnx
