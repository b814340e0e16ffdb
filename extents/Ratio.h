#pragma once

#include "extents/Conditions.h"

namespace tcc {

/// A float that a model computes from its extents, such as H / 2 or 1.5 * W, held exactly.
struct Ratio {
  Ratio(Extent whole = 0) : numerator(whole) {}
  /// The denominator must be positive.
  Ratio(Extent numerator, Extent denominator);
  /// The fraction that `value` is, or else the simple one that it was rounded from, as 0.7 was.
  /// That sets `isRounded`.
  static std::optional<Ratio> near(double value, bool &isRounded);

  bool isWhole() const { return denominator == 1; }
  Extent floor() const { return floorDiv(numerator, denominator); }
  Extent ceil() const { return ceilDiv(numerator, denominator); }
  Extent truncate() const;
  Claim atMost(const Ratio &other) const;
  Claim equals(const Ratio &other) const;

  Extent numerator, denominator = 1;
};

Ratio operator+(const Ratio &a, const Ratio &b);
Ratio operator-(const Ratio &a, const Ratio &b);
Ratio operator*(const Ratio &a, const Ratio &b);
/// Nothing if the divisor is zero, or may have either sign.
std::optional<Ratio> divide(const Ratio &a, const Ratio &b);
Ratio smaller(const Ratio &a, const Ratio &b);
Ratio larger(const Ratio &a, const Ratio &b);
/// `a` where `condition` is one, and `b` where it is zero.
Ratio choose(Extent condition, const Ratio &a, const Ratio &b);

} // namespace tcc
