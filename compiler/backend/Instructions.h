#pragma once

#include "compiler/backend/Program.h"

#include <map>

namespace tcc {

/// Flattens formulas into the instructions of a `TccExtents`. Equal values are computed once.
class Instructions {
public:
  /// The index of a value.
  using Value = int64_t;

  struct Instruction {
    TccOperation operation;
    int64_t lhs, rhs;
    std::string failure;
  };

  explicit Instructions(std::vector<Symbol> symbols) : symbols(std::move(symbols)) {}

  Value of(Extent x);
  Value constant(int64_t number) { return apply(TccConstant, number, 0); }
  Value add(Value a, Value b);
  Value multiply(Value a, Value b) { return apply(TccMultiply, a, b); }
  Value minimum(Value a, Value b) { return apply(TccMinimum, a, b); }
  Value maximum(Value a, Value b);
  Value factor(const Factor &x);
  void requireAtMost(Value a, Value b, std::string failure);

  const std::vector<Instruction> &list() const { return instructions; }

private:
  Value apply(TccOperation operation, int64_t lhs, int64_t rhs);

  std::vector<Symbol> symbols;
  std::vector<Instruction> instructions;
  std::map<std::tuple<TccOperation, int64_t, int64_t>, Value> known;
  std::map<Extent, Value, Extent::Order> formulas;
};

/// The position of `symbol`, which must be among `symbols`.
int64_t indexOfSymbol(const std::vector<Symbol> &symbols, const Symbol &symbol);

} // namespace tcc
