#include "extents/Extent.h"

#include "extents/Text.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>
#include <set>

namespace tcc {
namespace {

using Terms = llvm::SmallVector<Term, 4>;

/// More would only come from a file that is meant to exhaust the memory.
constexpr size_t mostTerms = 4096;
constexpr size_t mostFactors = 64;

bool isEarlier(const Factor *a, const Factor *b) { return a->number < b->number; }

/// Higher degrees come first, so that the first term leads in a division.
bool precedes(const Term &a, const Term &b) {
  if (a.factors.size() != b.factors.size())
    return a.factors.size() > b.factors.size();
  return std::ranges::lexicographical_compare(a.factors, b.factors, isEarlier);
}

Extent ofFactor(const Factor *factor) { return Extent::ofTerms({{1, {factor}}}, 0); }

Extent intern(Factor factor) {
  auto isLess = [](const Factor &a, const Factor &b) {
    if (a.kind != b.kind || a.symbol != b.symbol)
      return std::tie(a.kind, a.symbol) < std::tie(b.kind, b.symbol);
    return a.lhs != b.lhs ? Extent::Order()(a.lhs, b.lhs) : Extent::Order()(a.rhs, b.rhs);
  };
  static auto &all = *new std::set<Factor, decltype(isLess)>;
  if (factor.least == factor.most)
    return factor.least;
  factor.number = all.size();
  return ofFactor(&*all.insert(std::move(factor)).first);
}

/// The one factor that `x` is, apart from its constant, if it is of that kind.
const Factor *loneFactor(Extent x, Factor::Kind kind) {
  if (x.terms().size() != 1)
    return nullptr;
  const Term &term = x.terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 && term.factors[0]->kind == kind
             ? term.factors[0]
             : nullptr;
}

Extent quotient(Extent a, Extent b) {
  int64_t low = std::max<int64_t>(b.least(), 1), high = std::max<int64_t>(b.most(), 1);
  return intern({Factor::Quotient,
                 {},
                 a,
                 b,
                 floorDivide(a.least(), a.least() < 0 ? low : high),
                 floorDivide(a.typical(), std::max<int64_t>(b.typical(), 1)),
                 floorDivide(a.most(), a.most() < 0 ? high : low)});
}

/// Whole multiples of the divisor move out of the quotient, and quotients of quotients merge, so
/// that the size of a map has one formula however many layers led to it.
Extent divideByConstant(Extent a, int64_t divisor) {
  Terms whole, rest;
  int64_t common = divisor;
  for (const Term &term : a.terms()) {
    (term.coefficient % divisor == 0 ? whole : rest).push_back(term);
    common = std::gcd(common, term.coefficient);
  }
  for (Term &term : whole)
    term.coefficient /= divisor;
  for (Term &term : rest)
    term.coefficient /= common;
  int64_t carried = floorDivide(a.constant(), divisor);
  Extent outside = Extent::ofTerms(whole, carried);
  if (rest.empty())
    return outside;
  Extent inside = Extent::ofTerms(rest, (a.constant() % divisor + divisor) % divisor / common);
  divisor /= common;
  const Factor *inner = loneFactor(inside, Factor::Quotient);
  if (inner && inner->rhs.isFixed())
    return outside + floorDiv(inner->lhs + inner->rhs * inside.constant(), inner->rhs * divisor);
  return outside + quotient(inside, divisor);
}

Extent extreme(Factor::Kind kind, Extent a, Extent b) {
  bool isMinimum = kind == Factor::Minimum;
  if (alwaysAtMost(a, b))
    return isMinimum ? a : b;
  if (alwaysAtMost(b, a))
    return isMinimum ? b : a;
  if (Extent::Order()(b, a))
    std::swap(a, b);
  auto pick = [&](int64_t x, int64_t y) { return isMinimum ? std::min(x, y) : std::max(x, y); };
  return intern({kind,
                 {},
                 a,
                 b,
                 pick(a.least(), b.least()),
                 pick(a.typical(), b.typical()),
                 pick(a.most(), b.most())});
}

} // namespace

int64_t saturatingAdd(int64_t a, int64_t b) {
  int64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? (a < 0 ? -INT64_MAX : INT64_MAX)
                                            : std::max(sum, -INT64_MAX);
}

int64_t saturatingMultiply(int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? ((a < 0) != (b < 0) ? -INT64_MAX : INT64_MAX)
                                                : std::max(product, -INT64_MAX);
}

int64_t floorDivide(int64_t a, int64_t positive) { return a / positive - (a % positive < 0); }

Extent::Extent(const Symbol &symbol)
    : Extent(intern({Factor::Variable, symbol, 0, 0, symbol.least, symbol.typical, symbol.most})) {}

const Symbol *Extent::linearSymbol() const {
  llvm::ArrayRef<Term> all = terms();
  bool isLinear = all.size() == 1 && all[0].coefficient > 0 && all[0].factors.size() == 1 &&
                  all[0].factors[0]->kind == Factor::Variable;
  return isLinear ? &all[0].factors[0]->symbol : nullptr;
}

Extent Extent::ofTerms(Terms terms, int64_t constant) {
  llvm::sort(terms, precedes);
  TermList joined{};
  for (Term &term : terms) {
    if (!joined.terms.empty() && joined.terms.back().factors == term.factors)
      joined.terms.back().coefficient =
          saturatingAdd(joined.terms.back().coefficient, term.coefficient);
    else
      joined.terms.push_back(std::move(term));
  }
  llvm::erase_if(joined.terms, [](const Term &term) { return term.coefficient == 0; });
  Extent result(constant);
  if (joined.terms.empty())
    return result;
  if (joined.terms.size() > mostTerms || joined.terms.front().factors.size() > mostFactors)
    throw Error("the formula of an extent is too long");

  auto isLess = [](const TermList &a, const TermList &b) {
    return std::ranges::lexicographical_compare(a.terms, b.terms, [](const Term &x, const Term &y) {
      return x.factors != y.factors ? precedes(x, y) : x.coefficient < y.coefficient;
    });
  };
  static auto &all = *new std::set<TermList, decltype(isLess)>;
  for (const Term &term : joined.terms) {
    int64_t value = term.coefficient;
    for (const Factor *factor : term.factors)
      value = saturatingMultiply(value, factor->typical);
    joined.typical = saturatingAdd(joined.typical, value);
  }
  joined.number = all.size();
  result.list = &*all.insert(std::move(joined)).first;
  return result;
}

bool Extent::Order::operator()(const Extent &a, const Extent &b) const {
  auto key = [](const Extent &x) { return std::pair(x.list ? x.list->number + 1 : 0, x.offset); };
  return key(a) < key(b);
}

int64_t Extent::fixed() const {
  if (list)
    throw OpenExtentError("it needs an extent that is fixed when compiling, but " +
                          formatExtent(*this) +
                          " varies at run time; give it a number with --input-shape");
  return offset;
}

int64_t Extent::typical() const { return list ? saturatingAdd(offset, list->typical) : offset; }

llvm::ArrayRef<Term> Extent::terms() const {
  return list ? llvm::ArrayRef<Term>(list->terms) : llvm::ArrayRef<Term>();
}

const Symbol *Extent::asSymbol() const {
  const Factor *factor = offset == 0 ? loneFactor(*this, Factor::Variable) : nullptr;
  return factor ? &factor->symbol : nullptr;
}

bool Extent::dependsOn(llvm::function_ref<bool(const Symbol &)> isSought) const {
  return llvm::any_of(terms(), [&](const Term &term) {
    return llvm::any_of(term.factors, [&](const Factor *x) {
      return x->kind == Factor::Variable ? isSought(x->symbol)
                                         : x->lhs.dependsOn(isSought) || x->rhs.dependsOn(isSought);
    });
  });
}

Extent Extent::substitute(llvm::function_ref<Extent(const Symbol &)> valueOf) const {
  struct {
    static Extent constant(int64_t value) { return value; }
    static Extent add(Extent a, Extent b) { return a + b; }
    static Extent multiply(Extent a, Extent b) { return a * b; }
    Extent factor(const Factor &x) const {
      if (x.kind == Factor::Variable)
        return valueOf(x.symbol);
      Extent a = x.lhs.substitute(valueOf), b = x.rhs.substitute(valueOf);
      return x.kind == Factor::Quotient ? floorDiv(a, b) : extreme(x.kind, a, b);
    }
    llvm::function_ref<Extent(const Symbol &)> valueOf;
  } algebra{valueOf};
  return computeIn(algebra, *this);
}

Extent &Extent::operator+=(Extent other) {
  offset = saturatingAdd(offset, other.offset);
  if (!list || !other.list) {
    list = list ? list : other.list;
    return *this;
  }
  Terms all(terms());
  llvm::append_range(all, other.terms());
  return *this = ofTerms(std::move(all), offset);
}

Extent &Extent::operator-=(Extent other) { return *this += -other; }

Extent &Extent::operator*=(Extent other) {
  if (!list && !other.list)
    return *this = saturatingMultiply(offset, other.offset);
  Terms all;
  for (auto [x, scale] : {std::pair(*this, other.offset), {other, offset}})
    for (const Term &term : x.terms())
      all.push_back({saturatingMultiply(term.coefficient, scale), term.factors});
  if (terms().size() * other.terms().size() > mostTerms)
    throw Error("the formula of an extent is too long");
  for (const Term &a : terms())
    for (const Term &b : other.terms()) {
      Term &term = all.emplace_back(Term{saturatingMultiply(a.coefficient, b.coefficient)});
      std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors), isEarlier);
    }
  return *this = ofTerms(std::move(all), saturatingMultiply(offset, other.offset));
}

std::optional<Extent> exactDiv(Extent a, Extent b) {
  Term divisor = b.isFixed() ? Term{b.constant()} : b.terms().front();
  if (divisor.coefficient == 0 || (divisor.coefficient == -1 && a == INT64_MIN))
    return std::nullopt;
  Extent result;
  for (size_t steps = 0; a != 0; ++steps) {
    Term leading = a.isFixed() ? Term{a.constant()} : a.terms().front();
    if (steps > mostTerms || leading.coefficient % divisor.coefficient != 0 ||
        !std::ranges::includes(leading.factors, divisor.factors, isEarlier))
      return std::nullopt;
    Term part{leading.coefficient / divisor.coefficient};
    std::ranges::set_difference(leading.factors, divisor.factors, std::back_inserter(part.factors),
                                isEarlier);
    Extent more = part.factors.empty() ? Extent(part.coefficient) : Extent::ofTerms({part}, 0);
    result += more;
    a -= more * b;
  }
  return result;
}

Extent floorDiv(Extent a, Extent b) {
  if (b.isFixed()) {
    int64_t divisor = std::max<int64_t>(b.fixed(), 1);
    return a.isFixed() ? floorDivide(a.fixed(), divisor) : divideByConstant(a, divisor);
  }
  std::optional<Extent> exact = exactDiv(a, b);
  return exact ? *exact : quotient(a, b);
}

Extent ceilDiv(Extent a, Extent b) {
  std::optional<Extent> exact = b.isFixed() ? std::nullopt : exactDiv(a, b);
  return exact ? *exact : floorDiv(a - 1, b) + 1;
}

Extent smaller(Extent a, Extent b) { return extreme(Factor::Minimum, a, b); }
Extent larger(Extent a, Extent b) { return extreme(Factor::Maximum, a, b); }

} // namespace tcc
