#pragma once

#include "runtime/model/ModelCalls.h"

namespace tcc {

/// A compiled model without an instance. Failures throw `Error`.
struct ModelLibrary {
  static ModelLibrary load(const std::string &path);
  /// For a model that is linked into the program.
  static ModelLibrary of(const tcc_model_descriptor &descriptor);

  /// Null unless the model was compiled with --train.
  const tcc_training_descriptor *training() const;

  const tcc_model_descriptor *descriptor;
  /// Keeps the code and its weights loaded, so it must outlive every instance.
  std::shared_ptr<void> handle;
};

/// A compiled model with one instance, and the entry point that its calls go to. Failures throw
/// `Error`.
class Model {
public:
  static Model open(const std::string &path, const tcc_instance_options *options);
  Model(const ModelLibrary &library, const tcc_instance_options *options);
  Model(const tcc_model_descriptor &descriptor, const tcc_instance_options *options)
      : Model(ModelLibrary::of(descriptor), options) {}

  /// Another model on the same instance, and so with the same state.
  Model entry(const std::string &name) const;
  /// Another model on a new instance, with a copy of the state.
  Model clone(const tcc_instance_options *options) const;
  void reset() { calls.reset(instance.get()); }

  const tcc_model_info &info() const { return calls.info(); }
  std::span<const tcc_port> inputs() const { return calls.inputs(); }
  std::span<const tcc_port> outputs() const { return calls.outputs(); }
  int32_t threads() const { return calls.descriptor->threads(instance.get()); }

  /// These are those of `ModelCalls`, on this instance.
  CallShapes shapesAt(Extents extents) {
    return calls.shapesAt(std::move(extents), instance.get());
  }
  CallShapes shapesFor(const std::vector<Tensor> &tensors) {
    return calls.shapesFor(tensors, instance.get());
  }
  std::vector<Tensor> run(const std::vector<Tensor> &tensors) {
    return calls.run(instance.get(), tensors);
  }
  std::vector<Tensor> runAfresh(const std::vector<Tensor> &tensors) {
    return calls.runAfresh(instance.get(), tensors);
  }
  void run(const std::vector<Tensor> &tensors, std::vector<Tensor> &results) {
    calls.run(instance.get(), tensors, results);
  }
  void run(const Extents &extents, const void *const *inputArrays, void *const *outputArrays) {
    calls.run(instance.get(), extents, inputArrays, outputArrays);
  }

  /// One for each of `info().layers`.
  const tcc_layer_counters *profile() const { return calls.descriptor->profile(instance.get()); }
  void resetProfile() { calls.descriptor->reset_profile(instance.get()); }

  ModelCalls calls;

private:
  /// Declared before the instance, so that the code is unloaded last.
  std::shared_ptr<void> handle;
  std::shared_ptr<tcc_instance> instance;
};

} // namespace tcc
