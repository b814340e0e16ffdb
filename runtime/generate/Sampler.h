#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace tcc {

/// See `tcc_generate_options`.
struct Sampling {
  double temperature = 0;
  int64_t topK = 0;
  double topP = 1;
  uint64_t seed = 0;

  /// Throws `Error` for a value out of range.
  void check() const;
};

/// Chooses tokens by their scores. One seed gives the same choices everywhere.
class Sampler {
public:
  explicit Sampler(const Sampling &sampling = {}) : sampling(sampling), random(sampling.seed) {}

  /// Throws `Error` if a score is NaN, or none is finite.
  int64_t choose(std::span<const float> scores);

private:
  struct Candidate {
    double weight;
    int64_t token;
  };

  void keepLikeliest();

  Sampling sampling;
  std::mt19937_64 random;
  std::vector<Candidate> candidates;
};

} // namespace tcc
