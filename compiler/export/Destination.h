#pragma once

#include <string>

namespace tcc::onnx {

struct Destination {
  std::string path;
  /// Whether the weights go into a file beside it, as they do anyway if they are too many for one.
  bool separateWeights = false;
  /// See `Hints`.
  std::string hints;
};

} // namespace tcc::onnx
