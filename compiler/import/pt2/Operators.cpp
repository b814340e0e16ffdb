#include "compiler/import/pt2/Operators.h"

#include "compiler/import/aten/Table.h"

using llvm::StringRef;
using tcc::aten::Object;

namespace tcc::pt2 {
namespace {

/// An operator is an ATen op on scalars of Python's types, which the evaluator then computes.
struct Operator {
  StringRef atenOp;
  std::optional<DType> operandType;
  std::optional<DType> resultType;
};

const llvm::StringMap<Operator> &operators() {
  static const llvm::StringMap<Operator> all = [] {
    llvm::StringMap<Operator> table = {
        {"_operator.floordiv", {"floor_divide"}},
        {"_operator.truediv", {"div", DType::F64}},
        {"_operator.mod", {"remainder"}},
        {"_operator.pos", {"positive"}},
        {"_operator.and_", {"bitwise_and"}},
        {"_operator.or_", {"bitwise_or"}},
        {"_operator.not_", {"logical_not"}},
        {"_operator.lshift", {"__lshift__"}},
        {"_operator.rshift", {"__rshift__"}},
        {"math.floor", {"floor", {}, DType::I64}},
        {"math.ceil", {"ceil", {}, DType::I64}},
        {"math.trunc", {"trunc", {}, DType::I64}},
        {"builtins.round", {"round", {}, DType::I64}},
        {"torch.sym_int", {"trunc", {}, DType::I64}},
        {"torch.sym_float", {"positive", DType::F64}},
        {"torch.sym_sqrt", {"sqrt", DType::F64}},
        {"torch._sym_sqrt", {"sqrt", DType::F64}},
        {"torch.sym_not", {"logical_not"}},
        {"torch.sym_max", {"maximum"}},
        {"torch.sym_min", {"minimum"}},
        {"torch.sym_ite", {"where"}},
    };
    for (StringRef op :
         {"add", "sub", "mul", "pow", "neg", "abs", "eq", "ne", "lt", "le", "gt", "ge"})
      table[("_operator." + op).str()] = {op};
    return table;
  }();
  return all;
}

DType pythonType(const Object &number) {
  if (number.isTensor())
    return number.asTensor().dtype();
  return number.isReal() ? DType::F64 : number.isBool() ? DType::Bool : DType::I64;
}

/// Python's division of extents, whose formula is much simpler than that of any two integers.
std::optional<Object> divideExtents(GraphBuilder &g, StringRef op,
                                    llvm::ArrayRef<Object> operands) {
  bool isRemainder = op == "_operator.mod";
  if (!g.hasOpenExtents() || (!isRemainder && op != "_operator.floordiv") || operands.size() != 2)
    return std::nullopt;
  std::optional<Extent> a = aten::knownExtent(g, operands[0]),
                        b = aten::knownExtent(g, operands[1]);
  if (!a || !b || !assumeAtMost(1, *b))
    return std::nullopt;
  return aten::objectOf(g, isRemainder ? floorMod(*a, *b) : floorDiv(*a, *b));
}

} // namespace

bool isOperator(StringRef op) { return operators().contains(op); }

Object applyOperator(GraphBuilder &g, StringRef op, std::vector<Object> operands) {
  if (std::optional<Object> quotient = divideExtents(g, op, operands))
    return *quotient;
  const Operator &rule = operators().at(op);
  for (Object &operand : operands)
    operand =
        aten::Tensor(g, aten::toValue(g, operand, rule.operandType.value_or(pythonType(operand))));
  const aten::Table &table = aten::Table::get();
  aten::Tensor result = table.call(g, rule.atenOp, {std::move(operands)}).asTensor();
  if (rule.resultType)
    result = aten::Tensor(g, g.cast(result.read(), *rule.resultType));
  return table.call(g, "item", {{aten::Tensor(g, g.simplifyExtents(result.readOutput()))}});
}

} // namespace tcc::pt2
