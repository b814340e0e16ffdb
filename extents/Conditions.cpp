#include "extents/Conditions.h"

#include "extents/Text.h"

#include "llvm/ADT/STLExtras.h"

#include <utility>

namespace tcc {
namespace {

thread_local ConditionScope *innermost = nullptr;

} // namespace

ConditionScope::ConditionScope(std::vector<Condition> &conditions, std::string subject)
    : conditions(conditions), subject(std::move(subject)), outer(std::exchange(innermost, this)) {}

ConditionScope::~ConditionScope() { innermost = outer; }

void ConditionScope::note(Claim claim, const std::string &text) {
  auto implies = [&](const Condition &known) {
    return alwaysAtMost(known.claim.margin, claim.margin);
  };
  if (innermost && llvm::none_of(innermost->conditions, implies))
    innermost->conditions.push_back({claim, innermost->subject + " needs " + text});
}

bool assume(Claim claim, llvm::function_ref<std::string()> text) {
  if (!claim.typicallyHolds())
    return false;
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
  if (a == b || a.typical() != b.typical())
    return a == b;
  return assume(Claim::equal(a, b), [&] { return formatExtent(a) + " == " + formatExtent(b); });
}

bool assumeEqual(const Sizes &a, const Sizes &b) {
  return a.typical() == b.typical() &&
         llvm::equal(a, b, [](Extent x, Extent y) { return assumeEqual(x, y); });
}

bool decideAtMost(Extent a, Extent b) { return assumeAtMost(a, b) || !assumeAtMost(b + 1, a); }

bool decideEqual(Extent a, Extent b) {
  if (a.isFixed() && b.isFixed())
    return a == b;
  return assumeEqual(a, b) ||
         !assume(!Claim::equal(a, b), [&] { return formatExtent(a) + " != " + formatExtent(b); });
}

} // namespace tcc
