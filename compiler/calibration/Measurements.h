#pragma once

// What calibration finds out by running a model. All of these throw `Error`.

#include "compiler/calibration/CalibrationData.h"
#include "compiler/calibration/ProbeCompiler.h"
#include "compiler/precision/Lower.h"

namespace tcc {

class Measurements {
public:
  Measurements(const ModelGraphs &model, CalibrationData &data, HostCompiler compile);

  /// What the inputs of these layers hold. Comes first, and refuses samples that are of no use.
  std::vector<ChannelStatistics> inputsOf(llvm::ArrayRef<WeightedLayer> layers);

  /// The relative error of each layer's narrow twin, given the f32 input.
  std::vector<double> errorsOf(llvm::ArrayRef<WeightedLayer> layers, const PrecisionPlan &plan);

  /// The errors of the whole model, in the order of its outputs.
  std::vector<OutputError> outputErrors(const PrecisionPlan &plan);

  int64_t samples() const { return sampleCount; }

private:
  ProbeCompiler probes;
  CalibrationData &data;
  /// The f32 model, with one more output if there was anything to probe.
  std::optional<Model> reference;
  int64_t sampleCount = 0;
  int64_t batchCount = 0;
};

} // namespace tcc
