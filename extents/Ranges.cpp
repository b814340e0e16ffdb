#include "extents/Ranges.h"

#include "llvm/ADT/STLExtras.h"

namespace tcc {
namespace {

bool failsBetween(Claim claim, const Symbol &symbol, int64_t a, int64_t b) {
  Symbol part{symbol.name, std::min(a, b), std::min(a, b), std::max(a, b)};
  return Claim{withRanges(claim.margin, part)}.neverHolds();
}

/// Moves one end of a range towards the typical value, past the values that break the claim.
int64_t moveEnd(Claim claim, const Symbol &symbol, int64_t end) {
  if (end == symbol.typical || !failsBetween(claim, symbol, end, end))
    return end;
  int64_t bad = end, good = symbol.typical;
  while (std::abs(good - bad) > 1) {
    int64_t middle = bad + (good - bad) / 2;
    (failsBetween(claim, symbol, end, middle) ? bad : good) = middle;
  }
  return good;
}

} // namespace

Symbol narrowed(Symbol symbol, llvm::ArrayRef<Condition> conditions, Reasons &reasons) {
  for (const Condition &condition : conditions) {
    if (!condition.claim.margin.dependsOn([&](const Symbol &x) { return x.name == symbol.name; }))
      continue;
    for (int64_t *end : {&symbol.least, &symbol.most})
      if (int64_t moved = moveEnd(condition.claim, symbol, *end);
          std::exchange(*end, moved) != moved)
        reasons[{symbol.name, end == &symbol.most}] = condition.message;
  }
  return symbol;
}

std::optional<std::vector<Symbol>> moveTypical(std::vector<Symbol> symbols, Claim claim) {
  constexpr int64_t near = 1 << 14, farthest = 1 << 30;
  std::vector<Symbol> involved;
  addSymbols(claim.margin, involved);
  // Every near value in turn, above and below, and then ever larger ones.
  for (int64_t step = 1; step < 2 * farthest; step = step <= 2 * near ? step + 1 : 2 * step - 1)
    for (const Symbol &moved : involved) {
      int64_t value = moved.typical + (step % 2 ? (step + 1) / 2 : -step / 2);
      auto own = llvm::find(symbols, moved);
      if (own == symbols.end() || value < std::max<int64_t>(moved.least, 1) || value > moved.most)
        continue;
      Extent margin = claim.margin.substitute(
          [&](const Symbol &x) { return Extent(x == moved ? value : x.typical); });
      if (margin.typical() >= 0) {
        own->typical = value;
        return symbols;
      }
    }
  return std::nullopt;
}

void addSymbols(Extent x, std::vector<Symbol> &symbols) {
  x.dependsOn([&](const Symbol &symbol) {
    if (!llvm::is_contained(symbols, symbol))
      symbols.push_back(symbol);
    return false;
  });
}

Extent withRanges(Extent x, llvm::ArrayRef<Symbol> symbols) {
  return x.substitute([&](const Symbol &old) {
    const auto *found = llvm::find_if(symbols, [&](const Symbol &x) { return x.name == old.name; });
    return Extent(found == symbols.end() ? old : *found);
  });
}

} // namespace tcc
