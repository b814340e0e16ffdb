#include "runtime/training/Probabilities.h"

#include "runtime/module/Loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tcc {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

void applySoftmax(std::vector<double> &scores) {
  const double most = std::ranges::max(scores);
  double total = 0;
  for (double &score : scores)
    total += score = std::exp(score - most);
  for (double &score : scores)
    score /= total;
}

std::vector<double> probabilitiesOf(std::span<const double> scores) {
  if (scores.size() == 1)
    return {sigmoid(scores[0])};
  std::vector<double> result(scores.begin(), scores.end());
  const bool isDistribution = std::ranges::min(result) >= 0 &&
                              std::abs(std::reduce(result.begin(), result.end()) - 1) < 1e-4;
  if (!isDistribution)
    applySoftmax(result);
  return result;
}

std::vector<int64_t> topClasses(std::span<const double> scores, size_t count) {
  std::vector<int64_t> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  auto key = [&](int64_t i) {
    return std::tuple(std::isnan(scores[i]), std::isnan(scores[i]) ? 0 : scores[i], -i);
  };
  count = std::min(count, classes.size());
  std::partial_sort(classes.begin(), classes.begin() + count, classes.end(),
                    [&](int64_t a, int64_t b) { return key(a) > key(b); });
  classes.resize(count);
  return classes;
}

bool holdsProbabilities(const Tensor &output) {
  return std::ranges::none_of(doublesOf(output), [](double x) { return x < 0 || x > 1; });
}

} // namespace tcc
