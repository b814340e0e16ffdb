#pragma once

#include "runtime/support/InputFile.h"

#include <vector>

namespace tcc {

/// What a trained model remembers of its samples, so that predicting needs no options. It travels
/// as JSON: in a record of PyTorch's archives, in ONNX's metadata, and in a library's summary.
struct Hints {
  std::vector<std::string> classes;
  /// Options of the commands, each with its value.
  std::vector<std::pair<std::string, std::string>> options;

  /// Empty text stands for no hints, here and below. Throws `Error`.
  static Hints parse(std::string_view json);
  std::string asJson() const;
};

inline constexpr std::string_view hintsRecord = "extra/tcc.json", hintsKey = "tcc";

/// Those of a model file of any format.
std::string readHints(const InputFile &model);

} // namespace tcc
