#include "compiler/backend/Instructions.h"

namespace tcc {

using Value = Instructions::Value;

int64_t indexOfSymbol(const std::vector<Symbol> &symbols, const Symbol &symbol) {
  auto found = std::ranges::find(symbols, symbol.name, &Symbol::name);
  if (found == symbols.end())
    throw Error("internal error: no input settles the extent " + symbol.name);
  return found - symbols.begin();
}

Value Instructions::of(Extent x) {
  if (auto found = formulas.find(x); found != formulas.end())
    return found->second;
  Value value = computeIn(*this, x);
  formulas.emplace(x, value);
  return value;
}

Value Instructions::add(Value a, Value b) {
  Value zero = constant(0);
  return a == zero ? b : b == zero ? a : apply(TccAdd, a, b);
}

Value Instructions::maximum(Value a, Value b) { return a == b ? a : apply(TccMaximum, a, b); }

Value Instructions::factor(const Factor &x) {
  if (x.kind == Factor::Variable)
    return indexOfSymbol(symbols, x.symbol);
  Value lhs = of(x.lhs), rhs = of(x.rhs);
  if (x.kind == Factor::Quotient)
    return apply(TccQuotient, lhs, rhs);
  return x.kind == Factor::Minimum ? minimum(lhs, rhs) : maximum(lhs, rhs);
}

void Instructions::requireAtMost(Value a, Value b, std::string failure) {
  instructions.push_back({TccRequireAtMost, a, b, std::move(failure)});
}

Value Instructions::apply(TccOperation operation, int64_t lhs, int64_t rhs) {
  auto [entry, isNew] =
      known.try_emplace({operation, lhs, rhs}, symbols.size() + instructions.size());
  if (isNew)
    instructions.push_back({operation, lhs, rhs});
  return entry->second;
}

} // namespace tcc
