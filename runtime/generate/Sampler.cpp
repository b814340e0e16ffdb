#include "runtime/generate/Sampler.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace tcc {
namespace {

/// Below e to this power, a weight is lost in the sum of the others.
constexpr double negligibleExponent = -40;

constexpr auto addWeight = [](double sum, const auto &candidate) { return sum + candidate.weight; };

} // namespace

void Sampling::check() const {
  if (!(temperature >= 0) || std::isinf(temperature))
    throw Error("the temperature must be zero or a positive number, not " +
                formatNumber(temperature));
  if (topK < 0)
    throw Error("top-k must be positive, or 0 for all tokens, not " + std::to_string(topK));
  if (!(topP > 0 && topP <= 1))
    throw Error("top-p must be above 0 and at most 1, not " + formatNumber(topP));
}

void Sampler::keepLikeliest() {
  auto isLikelier = [](const Candidate &a, const Candidate &b) {
    return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
  };
  if (sampling.topK > 0 && sampling.topK < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + sampling.topK, isLikelier);
    candidates.resize(sampling.topK);
  }
  if (sampling.topP == 1)
    return;
  double total = std::accumulate(candidates.begin(), candidates.end(), 0.0, addWeight);
  // All of these together stay outside the share, so they need no sorting.
  double least = total * (1 - sampling.topP) / static_cast<double>(candidates.size());
  std::erase_if(candidates, [&](const Candidate &x) { return x.weight < std::min(least, 1.0); });
  std::ranges::sort(candidates, isLikelier);
  size_t count = 0;
  for (double sum = 0; count < candidates.size() && sum < sampling.topP * total; ++count)
    sum += candidates[count].weight;
  candidates.resize(count);
}

int64_t Sampler::choose(std::span<const float> scores) {
  int64_t best = 0;
  float highest = -INFINITY;
  for (int64_t token = 0; token < std::ssize(scores) && !std::isnan(highest); ++token)
    if (!(scores[token] <= highest)) [[unlikely]]
      std::tie(best, highest) = std::pair(token, scores[token]);
  if (!std::isfinite(highest))
    throw Failure(TCC_ERROR_INVALID_VALUE,
                  "the model's highest score for the next token is " + formatNumber(highest));
  if (sampling.temperature == 0)
    return best;

  candidates.clear();
  for (int64_t token = 0; token < std::ssize(scores); ++token)
    if (double exponent = (double{scores[token]} - highest) / sampling.temperature;
        exponent > negligibleExponent)
      candidates.push_back({std::exp(exponent), token});
  keepLikeliest();
  // The standard's distributions differ from library to library.
  double fraction = std::ldexp(static_cast<double>(random() >> 11), -53);
  double left = fraction * std::accumulate(candidates.begin(), candidates.end(), 0.0, addWeight);
  for (const Candidate &candidate : candidates)
    if ((left -= candidate.weight) < 0)
      return candidate.token;
  return best;
}

} // namespace tcc
