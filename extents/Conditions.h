#pragma once

#include "extents/Sizes.h"

#include <functional>
#include <vector>

namespace tcc {

/// A statement about extents. It holds where `margin` is not negative.
struct Claim {
  Extent margin;

  static Claim atMost(Extent a, Extent b) { return {b - a}; }
  static Claim equal(Extent a, Extent b) { return {smaller(a - b, b - a)}; }
  Claim operator!() const { return {-margin - 1}; }
  Claim operator&&(Claim other) const { return {smaller(margin, other.margin)}; }
  Claim operator||(Claim other) const { return {larger(margin, other.margin)}; }

  bool alwaysHolds() const { return margin.least() >= 0; }
  bool neverHolds() const { return margin.most() < 0; }
  bool typicallyHolds() const { return margin.typical() >= 0; }
  /// One where it holds, and zero elsewhere.
  Extent asNumber() const { return smaller(larger(margin + 1, 0), 1); }
  /// That a number is positive, which undoes `asNumber`.
  static Claim positive(Extent number) { return {number - 1}; }
};

/// What every call of a model must meet, and what to say otherwise: "layer 'fc' needs H >= 3".
struct Condition {
  Claim claim;
  std::string message;
};

/// While one of these lives, `assume` adds to its list what it cannot show.
class ConditionScope {
public:
  /// Returns whether it has seen to a condition in another way.
  using Diversion = std::function<bool(const Condition &)>;

  /// `subject` starts each message.
  ConditionScope(std::vector<Condition> &conditions, std::string subject,
                 Diversion divert = nullptr);
  ~ConditionScope();
  ConditionScope(const ConditionScope &) = delete;

  /// Does nothing if there is no scope: a pass builds only what the model's conditions allow.
  static void note(Claim claim, const std::string &text);
  static void note(const Condition &condition);

private:
  std::vector<Condition> &conditions;
  std::string subject;
  Diversion divert;
  ConditionScope *outer;
};

/// While one of these lives, it gathers the claims that only the typical extents kept from being
/// assumed. Where those extents are a guess, these lead to a better one.
class UnmetClaims {
public:
  UnmetClaims();
  ~UnmetClaims();
  UnmetClaims(const UnmetClaims &) = delete;

  std::vector<Claim> claims;

private:
  UnmetClaims *outer;
};

/// Each of these returns whether its statement holds for the typical extents. If it might not for
/// others, it becomes a condition, so the caller may rely on it.
[[nodiscard]] bool assume(Claim claim, llvm::function_ref<std::string()> text);
[[nodiscard]] bool assumeAtMost(Extent a, Extent b);
[[nodiscard]] bool assumeEqual(Extent a, Extent b);
[[nodiscard]] bool assumeEqual(const Sizes &a, const Sizes &b);

/// Whether `a <= b` for the typical extents. The caller may rely on either answer in the same way.
bool decideAtMost(Extent a, Extent b);
bool decideEqual(Extent a, Extent b);

} // namespace tcc
