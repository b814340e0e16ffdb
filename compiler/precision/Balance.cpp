#include "compiler/precision/Balance.h"

#include <cmath>

namespace tcc {
namespace {

/// Without samples, a channel's weights are the only hint of its inputs.
constexpr double exponentByWeights = 0.75, exponentWithInputs = 0.5;
constexpr double leastWorthwhile = 1.5, largestFactor = 16;

std::vector<double> squaresOfChannels(const WeightMatrix &matrix) {
  std::vector<double> sums(matrix.channels());
  for (int64_t first = 0; first < matrix.filters(); first += Packing::panelColumns) {
    HostTensor rows = matrix.floatRows(first, matrix.channels());
    for (int64_t row = 0; row < rows.shape()[0]; ++row) {
      const float *weights = rows.elements<float>() + row * matrix.channels();
      for (size_t channel = 0; channel < sums.size(); ++channel)
        sums[channel] += double{weights[channel]} * weights[channel];
    }
  }
  return sums;
}

} // namespace

ChannelRounding balanceChannels(const WeightMatrix &matrix, llvm::ArrayRef<float> importance) {
  ChannelRounding rounding = {.importance = importance.vec()};
  std::vector<double> sizes = squaresOfChannels(matrix);
  for (auto [size, share] : llvm::zip(sizes, importance))
    size /= share;
  if (!llvm::all_of(sizes, [](double x) { return std::isfinite(x); }))
    return rounding;
  std::vector<double> sorted = sizes;
  llvm::sort(sorted);
  double median = sorted[sorted.size() / 2];
  auto factorFor = [&](double size) {
    double exponent = importance.empty() ? exponentByWeights : exponentWithInputs;
    return std::clamp(std::pow(size / median, exponent / 2), 1 / largestFactor, largestFactor);
  };
  if (median == 0 ||
      std::max(factorFor(sorted.back()), 1 / factorFor(sorted.front())) < leastWorthwhile)
    return rounding;
  for (double size : sizes)
    rounding.factors.push_back(static_cast<float>(factorFor(size)));
  for (auto [share, factor] : llvm::zip(rounding.importance, rounding.factors))
    share *= factor * factor;
  return rounding;
}

} // namespace tcc
