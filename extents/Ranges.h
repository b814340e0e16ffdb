#pragma once

#include "extents/Conditions.h"

#include <map>

namespace tcc {

/// Why the range of a symbol ends where it does: for a symbol's name and whether the end is the
/// upper one, the message of a condition.
using Reasons = std::map<std::pair<std::string, bool>, std::string>;

/// The range of `symbol` without the values at either end that always break a condition. A narrow
/// range makes for simple formulas: min(n, 512) is just n if n cannot be larger.
Symbol narrowed(Symbol symbol, llvm::ArrayRef<Condition> conditions, Reasons &reasons);

/// `x` with each of `symbols` in place of the one of its name.
Extent withRanges(Extent x, llvm::ArrayRef<Symbol> symbols);

/// The symbols with a small change to one typical value that makes the claim typically hold.
std::optional<std::vector<Symbol>> moveTypical(std::vector<Symbol> symbols, Claim claim);

/// Appends the symbols of `x` that the list lacks.
void addSymbols(Extent x, std::vector<Symbol> &symbols);

} // namespace tcc
