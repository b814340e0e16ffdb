#pragma once

#include <array>
#include <utility>

namespace tcc::winograd {

/// F(4x4, 3x3) interpolates at 0, `inner`, `-inner`, `outer`, `-outer` and infinity, in that order,
/// and F(2x2, 3x3) at 0, 1, -1 and infinity. These two lose fewer digits than the usual 1 and 2,
/// and their powers are still exact in f32.
inline constexpr double inner = 0.625;
inline constexpr double outer = 1.5;
inline constexpr double innerSquared = inner * inner;
inline constexpr double outerSquared = outer * outer;
/// The divisions of the interpolation, for each of the finite points.
inline constexpr double zeroScale = 1 / (innerSquared * outerSquared);
inline constexpr double innerScale = 0.5 / (innerSquared * (innerSquared - outerSquared));
inline constexpr double outerScale = 0.5 / (outerSquared * (outerSquared - innerSquared));

/// Evaluates the polynomial of three taps at the points. The divisions of the interpolation are
/// done here too, where they mostly cost nothing at run time.
template <int Side, typename Number>
std::array<Number, Side> transformTaps(Number a, Number b, Number c) {
  auto atBothSigns = [&](double point, double scale) {
    Number even = (a + c * (point * point)) * scale, odd = b * (point * scale);
    return std::pair(even + odd, even - odd);
  };
  if constexpr (Side == 4) {
    auto [plus, minus] = atBothSigns(1, 0.5);
    return {a, plus, minus, c};
  } else {
    auto near = atBothSigns(inner, innerScale);
    auto far = atBothSigns(outer, outerScale);
    return {a * zeroScale, near.first, near.second, far.first, far.second, c};
  }
}

} // namespace tcc::winograd
