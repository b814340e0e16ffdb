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
};

struct CompileOptions {
  /// The symbol prefix; empty derives it from the output's name.
  std::string name;
  std::vector<InputShape> inputShapes;
  std::string weights;
  std::string weightsKey;
  /// Whether `weights` may lack some of the model's tensors or hold others.
  bool partialWeights = false;
  std::string outputLayer;
  std::string cpu = "host";
  std::string tune;
  bool optimize = true;
  bool winograd = true;
  /// Whether the model counts the time spent in each layer.
  bool profile = false;
};

} // namespace tcc
