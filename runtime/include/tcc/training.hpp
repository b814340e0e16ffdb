// Models, modules, optimizers, fit and evaluate for C++17, in the manner of tcc.hpp. Copies share
// their object, and `handle()` serves the rest of the C API.
#pragma once

#include "tcc.hpp"
#include "training.h"

#include <exception>
#include <functional>

namespace tcc {
inline namespace v1 {

namespace detail {

inline std::vector<tcc_tensor *> handlesOf(const std::vector<Tensor> &tensors) {
  std::vector<tcc_tensor *> handles;
  for (const Tensor &tensor : tensors)
    handles.push_back(tensor.handle());
  return handles;
}

} // namespace detail

using Metrics = std::shared_ptr<const tcc_metrics>;

class Dataset {
public:
  /// Takes over the data set.
  explicit Dataset(tcc_dataset *dataset) : owner(dataset, tcc_dataset_close) {}

  /// Takes a tensor for each input of the model.
  Dataset(const std::vector<Tensor> &inputs, const Tensor &labels)
      : Dataset(
            detail::call<tcc_dataset *>(tcc_dataset_from_tensors, detail::handlesOf(inputs).data(),
                                        static_cast<int64_t>(inputs.size()), labels.handle())) {}

  tcc_dataset *handle() const { return owner.get(); }

private:
  std::shared_ptr<tcc_dataset> owner;
};

/// What a model and a module can both do with the first output, for any number of samples.
template <typename Handle, auto makePredictor>
class Predicting {
public:
  Handle *handle() const { return owner.get(); }

  Tensor predict(const std::vector<Tensor> &inputs) const {
    tcc_tensor *output = nullptr;
    check(tcc_predict(predictor().get(), detail::handlesOf(inputs).data(),
                      static_cast<int64_t>(inputs.size()), &output, 1));
    return Tensor(output);
  }

  Metrics evaluate(const Dataset &dataset,
                   const tcc_evaluate_options &options = TCC_EVALUATE_DEFAULTS) const {
    return {
        detail::call<tcc_metrics *>(tcc_evaluate, predictor().get(), dataset.handle(), &options),
        tcc_metrics_release};
  }

protected:
  Predicting(Handle *opened, void (*close)(Handle *)) : owner(opened, close) {}

private:
  std::unique_ptr<tcc_predictor, void (*)(tcc_predictor *)> predictor() const {
    return {detail::call<tcc_predictor *>(makePredictor, handle(), nullptr, 0),
            tcc_predictor_close};
  }

  std::shared_ptr<Handle> owner;
};

class Model : public Predicting<tcc_model, tcc_predictor_from_model> {
public:
  /// Takes over the model.
  explicit Model(tcc_model *model) : Predicting(model, tcc_model_close) {}

  explicit Model(const std::string &path, const tcc_instance_options *options = nullptr)
      : Model(detail::call<tcc_model *>(tcc_model_open, path.c_str(), options)) {}
};

class Module : public Predicting<tcc_module, tcc_predictor_from_module> {
public:
  /// Takes over the module.
  explicit Module(tcc_module *module) : Predicting(module, tcc_module_close) {}

  explicit Module(const std::string &path, const tcc_instance_options *options = nullptr)
      : Module(detail::call<tcc_module *>(tcc_module_open, path.c_str(), options)) {}

  void save(const std::string &path) const { check(tcc_module_save(handle(), path.c_str())); }
};

class Optimizer {
public:
  static Optimizer sgd(const Module &module, const tcc_sgd_options &options = TCC_SGD_DEFAULTS) {
    return Optimizer(detail::call<tcc_optimizer *>(tcc_optimizer_sgd, module.handle(), &options));
  }

  static Optimizer adam(const Module &module, const tcc_adam_options &options = TCC_ADAM_DEFAULTS) {
    return Optimizer(detail::call<tcc_optimizer *>(tcc_optimizer_adam, module.handle(), &options));
  }

  tcc_optimizer *handle() const { return owner.get(); }

private:
  explicit Optimizer(tcc_optimizer *optimizer) : owner(optimizer, tcc_optimizer_close) {}

  std::shared_ptr<tcc_optimizer> owner;
};

/// As tcc_fit.
inline void fit(const Module &module, const Optimizer &optimizer, const Dataset &dataset,
                const tcc_fit_options &options = TCC_FIT_DEFAULTS) {
  check(tcc_fit(module.handle(), optimizer.handle(), dataset.handle(), &options));
}

/// The same with `keepGoing` in place of the options' `report`. It may return false, or throw.
inline void fit(const Module &module, const Optimizer &optimizer, const Dataset &dataset,
                tcc_fit_options options,
                const std::function<bool(const tcc_fit_report &)> &keepGoing) {
  struct Relay {
    const std::function<bool(const tcc_fit_report &)> &keepGoing;
    tcc_fit_options given;
    std::exception_ptr thrown;
  } relay = {keepGoing, options, nullptr};
  options.context = &relay;
  options.report = [](const tcc_fit_report *report) {
    Relay &self = *static_cast<Relay *>(report->context);
    try {
      tcc_fit_report own = *report;
      own.context = self.given.context;
      return self.keepGoing(own) ? 0 : 1;
    } catch (...) {
      self.thrown = std::current_exception();
      return 1;
    }
  };
  if (options.update)
    options.update = [](void *context) {
      const tcc_fit_options &given = static_cast<Relay *>(context)->given;
      return given.update(given.context);
    };
  const tcc_status status =
      tcc_fit(module.handle(), optimizer.handle(), dataset.handle(), &options);
  if (relay.thrown)
    std::rethrow_exception(relay.thrown);
  check(status);
}

} // namespace v1
} // namespace tcc
