#include "extents/Conditions.h"

#include "extents/Text.h"

#include "llvm/ADT/STLExtras.h"

#include <utility>

namespace tcc {
namespace {

thread_local ConditionScope *innermost = nullptr;
thread_local UnmetClaims *unmet = nullptr;

} // namespace

ConditionScope::ConditionScope(std::vector<Condition> &conditions, std::string subject,
                               Diversion divert)
    : conditions(conditions), subject(std::move(subject)), divert(std::move(divert)),
      outer(std::exchange(innermost, this)) {}

ConditionScope::~ConditionScope() { innermost = outer; }

void ConditionScope::note(Claim claim, const std::string &text) {
  if (innermost)
    note({claim, innermost->subject + " needs " + text});
}

void ConditionScope::note(const Condition &condition) {
  auto implies = [&](const Condition &known) {
    return alwaysAtMost(known.claim.margin, condition.claim.margin);
  };
  if (innermost && llvm::none_of(innermost->conditions, implies) &&
      !(innermost->divert && innermost->divert(condition)))
    innermost->conditions.push_back(condition);
}

UnmetClaims::UnmetClaims() : outer(std::exchange(unmet, this)) {}

UnmetClaims::~UnmetClaims() { unmet = outer; }

bool assume(Claim claim, llvm::function_ref<std::string()> text) {
  if (!claim.typicallyHolds()) {
    if (unmet && !claim.neverHolds())
      unmet->claims.push_back(claim);
    return false;
  }
  if (innermost && !claim.alwaysHolds())
    ConditionScope::note(claim, text());
  return true;
}

bool assumeAtMost(Extent a, Extent b) {
  if (a.isFixed() && b.isFixed())
    return a.fixed() <= b.fixed();
  return assume(Claim::atMost(a, b), [&] {
    return a.isFixed() ? formatExtent(b) + " >= " + formatExtent(a)
                       : formatExtent(a) + " <= " + formatExtent(b);
  });
}

bool assumeEqual(Extent a, Extent b) {
  if (a == b || (a.typical() != b.typical() && (!unmet || (a.isFixed() && b.isFixed()))))
    return a == b;
  return assume(Claim::equal(a, b), [&] { return formatExtent(a) + " == " + formatExtent(b); });
}

bool assumeEqual(const Sizes &a, const Sizes &b) {
  if (a.size() != b.size())
    return false;
  // A pair that differs adds no condition, but may lead to better typical extents.
  for (auto [x, y] : llvm::zip(a, b))
    if (x.typical() != y.typical())
      return assumeEqual(x, y);
  return llvm::equal(a, b, [](Extent x, Extent y) { return assumeEqual(x, y); });
}

bool decideAtMost(Extent a, Extent b) { return assumeAtMost(a, b) || !assumeAtMost(b + 1, a); }

bool decideEqual(Extent a, Extent b) {
  if (a.isFixed() && b.isFixed())
    return a == b;
  return assumeEqual(a, b) ||
         !assume(!Claim::equal(a, b), [&] { return formatExtent(a) + " != " + formatExtent(b); });
}

} // namespace tcc
