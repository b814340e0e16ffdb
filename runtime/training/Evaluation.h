#pragma once

#include "runtime/training/Objective.h"
#include "runtime/training/Predictor.h"

namespace tcc {

/// The scores of a model's outputs, as those arrive.
class Evaluation {
public:
  explicit Evaluation(Objective objective) : objective(std::move(objective)) {}

  /// `output` has a row for each of `samples`.
  void add(const Tensor &output, std::span<const int64_t> samples);

  /// Runs and adds all samples, `batchSize` at a time, and tells `advanced` how many are done.
  void addAll(const Predictor &predictor, const Dataset &data, int64_t batchSize,
              const std::function<void(int64_t)> &advanced = nullptr);

  Objective objective;
  Scores scores;

private:
  Scores scoresAsLogits;
};

/// The shape of a sample's result, which with run-time extents is that of the first sample's.
Extents resultShapeOn(const Predictor &predictor, const Dataset &data);

} // namespace tcc
