#pragma once

#include "runtime/module/Weights.h"

namespace tcc {

/// Where trained weights go: into a checkpoint, or into a copy of a model file.
class TrainingOutput {
public:
  /// Throws now if `path` cannot be written from `model`, which may be a library.
  TrainingOutput(std::string path, const std::string &model);

  /// Only a model file has room for the `Hints`.
  void write(const ModuleWeights &weights, const std::string &hints) const;

private:
  std::string path;
  /// Empty for a checkpoint.
  std::string original;
};

} // namespace tcc
