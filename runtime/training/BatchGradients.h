#pragma once

#include "runtime/training/Objective.h"
#include "runtime/training/Predictor.h"

namespace tcc {

/// Sets a module's gradients to those of a batch's loss. A batch that is too large for one call of
/// the module is run in parts, which are as full as they can be.
class BatchGradients {
public:
  enum class Of { Mean, Sum };
  /// Told of the samples at a batch's end that the module refuses to take alone.
  using LeaveOut = std::function<void(int64_t samples, const TooFewSamples &)>;

  /// All three must outlive it.
  BatchGradients(Module &module, const Dataset &data, const Objective &objective);

  /// Adds the samples to `scores`, and returns how many terms their loss has. If the last part is
  /// refused and cannot be left out, the batch is divided evenly instead.
  int64_t compute(std::span<const int64_t> samples, Of reduction, Scores &scores,
                  const LeaveOut &leaveOut = nullptr);

  const SampleLayout layout;
  /// The most samples in one call.
  const int64_t callSize;
  /// At first the data set's own.
  std::function<Batch(std::span<const int64_t>)> read;

private:
  int64_t runParts(std::span<const int64_t> samples, bool evenly, Of reduction, Scores &scores,
                   const LeaveOut &leaveOut);
  int64_t addPart(std::span<const int64_t> samples, Of reduction, Scores &scores);

  Module &module;
  const Objective &objective;
  /// The size of a batch that had to be divided evenly, which spares the next one the attempt.
  int64_t refusedSize = 0;
};

/// The most samples that one call of a module can train on.
int64_t trainingCallSize(const Module &module);

} // namespace tcc
