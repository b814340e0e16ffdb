#pragma once

#include "runtime/module/Optimizer.h"
#include "tools/tcc/Objective.h"

namespace tcc {

/// How far training has come.
struct Progress {
  /// Those that are finished.
  int64_t epochs = 0;
  /// The samples done in the next, of how many, and their scores.
  int64_t position = 0;
  int64_t samples = 0;
  Scores scores;
};

/// The file from which --resume continues: weights, the optimizer's state, options and progress.
class TrainingState {
public:
  explicit TrainingState(const std::string &output) : path(output + ".resume.safetensors") {}

  /// Gives the options that are missing from `arguments` the values that were saved.
  void restoreOptions(Arguments &arguments, const std::vector<Option> &options) const;
  Progress restore(Module &module, Optimizer &optimizer) const;

  void save(const Module &module, const Optimizer &optimizer, const Progress &progress,
            const Arguments &arguments, const std::vector<Option> &options) const;

private:
  TensorFile open() const;

  std::string path;
};

/// Where trained weights go: into a checkpoint, or into a copy of a model file.
class TrainingOutput {
public:
  /// Throws now if `path` cannot be written from `model`, which may be a library.
  TrainingOutput(std::string path, const std::string &model);

  void write(const ModuleWeights &weights) const;

  const std::string path;

private:
  /// Empty for a checkpoint.
  std::string original;
};

} // namespace tcc
