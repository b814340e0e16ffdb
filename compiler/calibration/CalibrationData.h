#pragma once

#include "runtime/model/Model.h"

#include <functional>
#include <map>
#include <optional>

namespace tcc {

/// The inputs of one call of a model.
struct CalibrationBatch {
  std::vector<Tensor> inputs;
  /// How many rows hold samples. Any others only fill a fixed batch up.
  int64_t samples;
  /// The file that the first sample came from.
  std::string path;
};

/// How far one output of a lowered model is from that of the f32 model.
struct OutputError {
  std::string name;
  /// The root of the mean square of the differences, over that of the f32 values.
  double relative = 0;
  double largest = 0;
  /// For an output with a row of scores for each sample: how many have the same highest one.
  std::optional<int64_t> sameClass;
};

struct PrecisionReport {
  int64_t samples = 0;
  int64_t layers = 0;
  std::vector<OutputError> outputs;
  /// For each lowered layer, worst first: the relative error of its result, given the f32 input.
  std::vector<std::pair<std::string, double>> lowered;
  /// The names of the other layers, by the reason why they stay in f32.
  std::map<std::string, std::vector<std::string>> kept;
};

/// Typical inputs of a model, from whoever asks for the compilation.
class CalibrationData {
public:
  virtual ~CalibrationData() = default;

  /// Reads all samples, in batches that suit `model`. Is called several times. Throws `Error`.
  virtual void forEachBatch(Model &model,
                            const std::function<void(const CalibrationBatch &)> &visit) = 0;

  /// Gets what the samples showed, once the model has been written.
  virtual void report(const PrecisionReport &report) = 0;
};

} // namespace tcc
