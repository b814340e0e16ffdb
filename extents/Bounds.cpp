// What can be shown about an extent for all values of its symbols.

#include "extents/Extent.h"

#include "llvm/ADT/STLExtras.h"

namespace tcc {
namespace {

/// Each minimum or maximum doubles the cases, so with more than this many, intervals must do.
constexpr size_t mostCaseSplits = 8;

/// Taking each factor by itself. A saturated bound stands for none.
int64_t leastByIntervals(llvm::ArrayRef<Term> terms) {
  int64_t sum = 0;
  for (const Term &term : terms) {
    int64_t low = term.coefficient, high = low;
    for (const Factor *factor : term.factors)
      std::tie(low, high) = std::minmax(
          {saturatingMultiply(low, factor->least), saturatingMultiply(low, factor->most),
           saturatingMultiply(high, factor->least), saturatingMultiply(high, factor->most)});
    if (low <= -INT64_MAX || (sum = saturatingAdd(sum, low)) <= -INT64_MAX)
      return -INT64_MAX;
  }
  return sum;
}

bool canUnfold(const Term &term) {
  const Factor &factor = *term.factors.front();
  return term.factors.size() == 1 && factor.kind != Factor::Variable &&
         (factor.kind != Factor::Quotient || factor.rhs.isFixed());
}

/// Replaces the outermost minimum, maximum or quotient by its operands, which may then cancel
/// against other terms, as in min(4, n - i) + i <= n.
int64_t leastByUnfolding(llvm::ArrayRef<Term> terms) {
  const Term *latest = nullptr;
  for (const Term &term : llvm::make_filter_range(terms, canUnfold))
    latest = &term;
  if (!latest || terms.size() < 2 || llvm::count_if(terms, canUnfold) > mostCaseSplits)
    return -INT64_MAX;
  const Factor &factor = *latest->factors.front();
  int64_t scale = latest->coefficient;
  Extent rest =
      Extent::ofTerms(llvm::SmallVector<Term, 4>(terms), 0) - Extent::ofTerms({*latest}, 0);
  if (factor.kind == Factor::Quotient) {
    int64_t divisor = factor.rhs.fixed();
    int64_t least = (rest * divisor + (factor.lhs - (scale > 0 ? divisor - 1 : 0)) * scale).least();
    return least <= -INT64_MAX ? least : -floorDivide(-least, divisor);
  }
  int64_t first = (rest + factor.lhs * scale).least(), second = (rest + factor.rhs * scale).least();
  return (factor.kind == Factor::Minimum) == (scale > 0) ? std::min(first, second)
                                                         : std::max(first, second);
}

} // namespace

int64_t Extent::least() const {
  if (!list)
    return offset;
  if (!list->least)
    list->least = std::max(leastByIntervals(terms()), leastByUnfolding(terms()));
  return *list->least <= -INT64_MAX ? -INT64_MAX : saturatingAdd(offset, *list->least);
}

int64_t Extent::most() const { return list ? -(-*this).least() : offset; }

bool alwaysAtMost(Extent a, Extent b) {
  if (a.isFixed() || b.isFixed())
    return a.most() <= b.least();
  return a.typical() <= b.typical() && (b - a).least() >= 0;
}

} // namespace tcc
