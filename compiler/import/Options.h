#pragma once

#include "runtime/support/DType.h"

#include <optional>
#include <string>
#include <vector>

namespace tcc {

/// One `--input-shape`.
struct InputShape {
  /// Empty when the inputs are given in order.
  std::string name;
  /// With `runtimeBatch`, the first extent is a placeholder.
  std::vector<int64_t> shape;
  bool runtimeBatch = false;
  std::optional<DType> dtype;
  /// Empty, or for each dimension the name of its run-time extent, which is empty for a number.
  /// With `runtimeBatch` the first is "N".
  std::vector<std::string> extentNames;
};

/// One `--extent`.
struct ExtentRange {
  std::string name;
  int64_t least;
  std::optional<int64_t> typical;
  int64_t most;
  /// Whether it may be meant for another entry point.
  bool isShared = false;
};

/// One `--state`: patterns of an input and an output, each with one star or none.
struct StateTie {
  std::string input, output;
};

struct ImportOptions {
  /// Which program of a file with several, or empty for its usual one.
  std::string program;
  std::vector<InputShape> inputShapes;
  std::vector<ExtentRange> extents;
  std::string weights;
  std::string weightsKey;
  /// Whether `weights` may lack some of the model's tensors or hold others.
  bool partialWeights = false;
  /// The layers whose results are returned, in place of the model's.
  std::vector<std::string> outputLayers;
  /// Whether a model that was exported in training mode runs in evaluation mode.
  bool evaluate = false;
  /// Whether it will get a training step too, which implies that.
  bool train = false;

  /// Whether the weights that the model changes keep their new values from call to call.
  bool keepState = false;
  std::vector<StateTie> ties;

  bool leavesTrainingMode() const { return evaluate || train; }
};

} // namespace tcc
