#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tcc {

struct TrainingStepOptions {
  /// The most samples in a step of a model with a run-time batch.
  int64_t batch = 32;
  /// Patterns of the parameters that get no gradient.
  std::vector<std::string> frozen;
};

} // namespace tcc
