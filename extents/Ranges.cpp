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

Extent withRanges(Extent x, llvm::ArrayRef<Symbol> symbols) {
  return x.substitute([&](const Symbol &old) {
    const auto *found = llvm::find_if(symbols, [&](const Symbol &x) { return x.name == old.name; });
    return Extent(found == symbols.end() ? old : *found);
  });
}

} // namespace tcc
