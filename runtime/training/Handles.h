#pragma once

#include "runtime/module/Handles.h"
#include "runtime/training/Objective.h"
#include "runtime/training/Predictor.h"
#include "tcc/training.h"

/// A data set that is not yet tied to a model.
struct tcc_dataset {
  /// It must not outlive this.
  tcc::Dataset forLayout(const tcc::SampleLayout &layout) const;

  /// Gives a tensor for each input, in the caller's types and shapes.
  std::function<std::vector<tcc::Tensor>(std::span<const int64_t> samples, size_t inputCount)> read;
  tcc::Labels labels;
};

struct tcc_predictor {
  tcc::Predictor predictor;
};

namespace tcc::capi {

std::vector<Tensor> unwrapAll(tcc_tensor *const *tensors, int64_t count, const char *name);

/// Throws unless the tensor has rows, and as many as `samples` if that is given.
Labels labelsOf(const tcc_tensor *labels, std::optional<int64_t> samples = std::nullopt);

LabelOptions labelOptionsOf(int64_t loss, int64_t firstClass);
LabelOptions labelOptionsOf(const tcc_evaluate_options *options);

/// Metrics with the arrays that they point to.
class OwnedMetrics : public tcc_metrics {
public:
  OwnedMetrics(int64_t sampleCount, const Scores &scores, const Objective &objective);
  OwnedMetrics(const OwnedMetrics &) = delete;
  OwnedMetrics &operator=(const OwnedMetrics &) = delete;

private:
  std::vector<int64_t> samplesByClass, correctByClass;
};

} // namespace tcc::capi
