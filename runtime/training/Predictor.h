#pragma once

#include "runtime/module/Module.h"
#include "runtime/training/SampleLayout.h"

#include <functional>

namespace tcc {

/// Runs a model on any number of samples, whatever batch it was compiled for.
struct Predictor {
  /// One call of the model, from its inputs to all of its outputs.
  using Call = std::function<std::vector<Tensor>(const std::vector<Tensor> &)>;

  /// These must outlive the predictor. A module runs in evaluation mode, and keeps its own.
  static Predictor of(Model &model, SampleLayout layout);
  static Predictor of(Module &module, SampleLayout layout);

  /// The layout's results.
  Batch run(const Batch &batch) const;

  SampleLayout layout;
  Call call;
};

SampleLayout layoutOf(const Module &module, std::vector<int64_t> chosen = {0});

} // namespace tcc
