#pragma once

#include "runtime/module/Module.h"
#include "tcc/module.h"

#include <map>
#include <variant>

namespace tcc {

/// SGD or Adam, as torch.optim defines them. Failures throw `Error`.
class Optimizer {
public:
  using Options = std::variant<tcc_sgd_options, tcc_adam_options>;

  Optimizer(std::shared_ptr<Module> module, const Options &options);

  /// Throws for what PyTorch would refuse.
  static void check(const Options &options);

  bool updates(const Module &other) const { return module.get() == &other; }
  void step();

  double learningRate() const;
  void setLearningRate(double rate);

  /// All that it remembers, by name.
  const std::map<std::string, Tensor> &state() const { return remembered; }

  void save(const std::string &path) const;
  /// Changes nothing if it throws.
  void load(const TensorFile &file);

  /// What `save` writes.
  std::vector<TensorEntry> entries() const;

private:
  void update(const tcc_sgd_options &sgd, const int64_t *steps);
  void update(const tcc_adam_options &adam, const int64_t *steps);

  std::shared_ptr<Module> module;
  Options options;
  std::map<std::string, Tensor> remembered;
};

} // namespace tcc
