#include "extents/Ratio.h"

#include <cmath>

namespace tcc {
namespace {

constexpr int64_t finestBinaryFraction = 1 << 10;
constexpr int64_t finestRoundedFraction = 1000;
/// A little more than the rounding error of an f32.
constexpr double roundingError = 2e-7;

} // namespace

Ratio::Ratio(Extent numerator, Extent denominator)
    : numerator(numerator), denominator(denominator) {
  if (std::optional<Extent> whole = exactDiv(numerator, denominator))
    *this = *whole;
}

std::optional<Ratio> Ratio::near(double value, bool &isRounded) {
  if (!(std::abs(value) <= maxElements))
    return std::nullopt;
  for (int64_t parts = 1; parts <= finestBinaryFraction; parts *= 2)
    if (double count = value * parts; count == std::floor(count))
      return Ratio(std::llround(count), parts);
  for (int64_t parts = 3; parts <= finestRoundedFraction; ++parts) {
    double count = value * parts;
    if (std::abs(count - std::round(count)) <= roundingError * std::abs(count)) {
      isRounded = true;
      return Ratio(std::llround(count), parts);
    }
  }
  return std::nullopt;
}

Extent Ratio::truncate() const {
  if (isWhole())
    return numerator;
  return floorDiv(larger(numerator, 0), denominator) - floorDiv(larger(-numerator, 0), denominator);
}

Claim Ratio::atMost(const Ratio &other) const {
  return Claim::atMost(numerator * other.denominator, other.numerator * denominator);
}

Claim Ratio::equals(const Ratio &other) const { return atMost(other) && other.atMost(*this); }

Ratio operator+(const Ratio &a, const Ratio &b) {
  return {a.numerator * b.denominator + b.numerator * a.denominator, a.denominator * b.denominator};
}

Ratio operator-(const Ratio &a, const Ratio &b) { return a + Ratio(-b.numerator, b.denominator); }

Ratio operator*(const Ratio &a, const Ratio &b) {
  return {a.numerator * b.numerator, a.denominator * b.denominator};
}

std::optional<Ratio> divide(const Ratio &a, const Ratio &b) {
  int64_t sign = b.numerator.most() < 0 ? -1 : 1;
  if (b.numerator == 0 || (b.numerator * sign).least() < 0)
    return std::nullopt;
  return a * Ratio(b.denominator * sign, b.numerator * sign);
}

Ratio smaller(const Ratio &a, const Ratio &b) {
  return {smaller(a.numerator * b.denominator, b.numerator * a.denominator),
          a.denominator * b.denominator};
}

Ratio larger(const Ratio &a, const Ratio &b) {
  return {larger(a.numerator * b.denominator, b.numerator * a.denominator),
          a.denominator * b.denominator};
}

Ratio choose(Extent condition, const Ratio &a, const Ratio &b) {
  return condition == 1 ? a : condition == 0 ? b : b + Ratio(condition) * (a - b);
}

} // namespace tcc
