#pragma once

#include "runtime/support/Error.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>
#include <string>

namespace tcc {

/// Keeps every product of an extent, a stride and an element size far from overflowing.
inline constexpr int64_t maxElements = int64_t{1} << 40;

/// A number that is known only when the model runs. Its name is a C identifier.
struct Symbol {
  std::string name;
  int64_t least = 0;
  /// The value that schedules are chosen for.
  int64_t typical = 1;
  int64_t most = maxElements;

  auto operator<=>(const Symbol &) const = default;
};

/// Thrown by code that needs a number while compiling, and meets a run-time extent.
class OpenExtentError : public Error {
public:
  using Error::Error;
};

struct Factor;
struct Term;
struct TermList;

/// A constant, or a formula of symbols: sums, products, quotients, minima and maxima. Formulas are
/// kept in one normal form and never freed, so that copying and comparing are cheap. Arithmetic
/// saturates.
class Extent {
public:
  Extent(int64_t value = 0) : offset(value) {}
  explicit Extent(const Symbol &symbol);

  bool isFixed() const { return !list; }
  /// Throws `OpenExtentError` unless it is fixed.
  int64_t fixed() const;
  /// The value if every symbol has its typical one. Only a choice of speed may depend on it.
  int64_t typical() const;
  /// Bounds that hold for all values of the symbols. They need not be tight.
  int64_t least() const;
  int64_t most() const;

  /// It is `constant()` plus the terms.
  int64_t constant() const { return offset; }
  llvm::ArrayRef<Term> terms() const;
  /// Null unless it is just one symbol.
  const Symbol *asSymbol() const;
  /// Null unless it is a positive multiple of one symbol, plus a constant.
  const Symbol *linearSymbol() const;
  bool dependsOn(llvm::function_ref<bool(const Symbol &)> isSought) const;
  Extent substitute(llvm::function_ref<Extent(const Symbol &)> valueOf) const;

  /// Whether the formulas are the same. Different ones may still have the same value.
  bool operator==(const Extent &) const = default;
  friend llvm::hash_code hash_value(const Extent &x) {
    return llvm::hash_combine(x.offset, x.list);
  }
  /// Any fixed order, for maps.
  struct Order {
    bool operator()(const Extent &a, const Extent &b) const;
  };

  Extent &operator+=(Extent other);
  Extent &operator-=(Extent other);
  Extent &operator*=(Extent other);

  static Extent ofTerms(llvm::SmallVector<Term, 4> terms, int64_t constant);

private:
  int64_t offset;
  const TermList *list = nullptr;
};

/// What terms are products of.
struct Factor {
  /// A quotient is rounded down, and takes a divisor below one as one.
  enum Kind : uint8_t { Variable, Quotient, Minimum, Maximum };

  Kind kind;
  Symbol symbol;
  Extent lhs, rhs;
  int64_t least, typical, most;
  size_t number;
};

struct Term {
  int64_t coefficient;
  llvm::SmallVector<const Factor *, 2> factors;
};

struct TermList {
  llvm::SmallVector<Term, 4> terms;
  int64_t typical;
  size_t number;
  /// Found when it is first asked for.
  mutable std::optional<int64_t> least;
};

inline Extent operator+(Extent a, Extent b) { return a += b; }
inline Extent operator-(Extent a, Extent b) { return a -= b; }
inline Extent operator*(Extent a, Extent b) { return a *= b; }
inline Extent operator-(Extent a) { return a * -1; }
/// The divisors must be positive.
Extent floorDiv(Extent a, Extent b);
Extent ceilDiv(Extent a, Extent b);
inline Extent floorMod(Extent a, Extent b) { return a - b * floorDiv(a, b); }
inline Extent roundUp(Extent a, Extent multiple) { return ceilDiv(a, multiple) * multiple; }
/// The quotient, if the formulas show that nothing remains.
std::optional<Extent> exactDiv(Extent a, Extent b);
Extent smaller(Extent a, Extent b);
Extent larger(Extent a, Extent b);

/// Whether `a <= b` can be shown for all values of the symbols.
bool alwaysAtMost(Extent a, Extent b);

/// These never give `INT64_MIN`, so a bound can always be negated.
int64_t saturatingAdd(int64_t a, int64_t b);
int64_t saturatingMultiply(int64_t a, int64_t b);
int64_t floorDivide(int64_t a, int64_t positive);

/// Computes `x` in another algebra, such as the instructions of a kernel. That has `constant`,
/// `add` and `multiply`, and `factor`, which gets each `Factor`.
template <typename Algebra>
auto computeIn(Algebra &algebra, Extent x) {
  std::optional<decltype(algebra.constant(0))> sum;
  for (const Term &term : x.terms()) {
    auto product = algebra.factor(*term.factors.front());
    for (const Factor *factor : llvm::ArrayRef(term.factors).drop_front())
      product = algebra.multiply(product, algebra.factor(*factor));
    if (term.coefficient != 1)
      product = algebra.multiply(product, algebra.constant(term.coefficient));
    sum = sum ? algebra.add(*sum, product) : product;
  }
  if (!sum)
    return algebra.constant(x.constant());
  return x.constant() == 0 ? *sum : algebra.add(*sum, algebra.constant(x.constant()));
}

} // namespace tcc
