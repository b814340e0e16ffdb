#include "compiler/precision/ScaleSearch.h"

#include <bit>
#include <cmath>

namespace tcc {
namespace {

/// The compiler's vectors run along the candidates.
constexpr int candidates = 16;
/// Any smaller weights become zero, so that the inverse of a scale is finite.
constexpr float smallestWeight = 0x1p-100F;

float toBfloat(float x) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(x) + 0x8000) & 0xffff0000);
}

float roundWithin(float x, float middle) {
  constexpr float rounder = 0x1.8p23F;
  x = x < -middle ? -middle : x;
  x = x > middle - 1 ? middle - 1 : x;
  return (x + rounder) - rounder;
}

} // namespace

float roundBlock(WeightBlock weights, WeightBlock importance, int64_t bits,
                 std::span<uint8_t, InputBlock::channels> values) {
  auto middle = static_cast<float>(1 << (bits - 1));
  float extreme = *std::ranges::max_element(weights, {}, [](float x) { return std::abs(x); });
  if (std::abs(extreme) < smallestWeight) {
    std::ranges::fill(values, static_cast<uint8_t>(middle));
    return 0;
  }
  // The extreme weight goes to about the lowest integer, which has no positive twin. Four bits can
  // gain by cutting it off, and eight only by a grid that happens to fit.
  auto [fewest, spacing] = bits == 4 ? std::pair(6.875F, 0.125F) : std::pair(117.5F, 0.75F);
  std::array<float, candidates> scales, inverses, errors = {};
  for (int i = 0; i < candidates; ++i) {
    scales[i] = toBfloat(-extreme / (fewest + spacing * static_cast<float>(i)));
    inverses[i] = 1 / scales[i];
  }
  float unit = 1 / extreme;
  for (auto [weight, share] : llvm::zip(weights, importance))
    for (int i = 0; i < candidates; ++i) {
      float error = (weight - scales[i] * roundWithin(weight * inverses[i], middle)) * unit;
      errors[i] += share * error * error;
    }
  size_t best = std::ranges::min_element(errors) - errors.begin();
  for (auto [value, weight] : llvm::zip(values, weights))
    value = static_cast<uint8_t>(roundWithin(weight * inverses[best], middle) + middle);
  return scales[best];
}

} // namespace tcc
