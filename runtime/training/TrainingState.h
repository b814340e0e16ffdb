#pragma once

#include "runtime/training/Trainer.h"

namespace tcc {

/// The file from which --resume continues: weights, the optimizer's state, options and progress.
class TrainingState {
public:
  explicit TrainingState(const std::string &output) : path(output + ".resume.safetensors") {}

  /// The values that each option was given, by its name.
  using Options = std::vector<std::pair<std::string, std::vector<std::string>>>;

  Options savedOptions() const;
  Progress restore(Module &module, Optimizer &optimizer) const;

  void save(const Module &module, const Optimizer &optimizer, const Progress &progress,
            const Options &options) const;

private:
  TensorFile open() const;

  std::string path;
};

} // namespace tcc
