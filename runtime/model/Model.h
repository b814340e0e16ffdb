#pragma once

#include "runtime/storage/Tensor.h"
#include "tcc/model.h"

#include <span>

namespace tcc {

Extents shapeOf(const tcc_port &port, int64_t batch = 1);
inline DType dtypeOf(const tcc_port &port) { return static_cast<DType>(port.dtype); }

/// "f32 Nx3x224x224".
std::string describePort(const tcc_port &port);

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

/// A compiled model with one instance. Failures throw `Error`.
class Model {
public:
  static Model open(const std::string &path, const tcc_instance_options *options);
  Model(const ModelLibrary &library, const tcc_instance_options *options);
  Model(const tcc_model_descriptor &descriptor, const tcc_instance_options *options)
      : Model(ModelLibrary::of(descriptor), options) {}

  const tcc_model_info &info() const { return *descriptor->info; }
  std::span<const tcc_port> inputs() const { return {info().inputs, size_t(info().input_count)}; }
  std::span<const tcc_port> outputs() const {
    return {info().outputs, size_t(info().output_count)};
  }
  int32_t threads() const { return descriptor->threads(instance.get()); }

  /// Throws unless the input at `index` can take a tensor of this type and shape in some batch.
  void checkInput(size_t index, DType dtype, const Extents &shape) const;

  /// Checks the tensors against the inputs and each other, and returns their batch.
  int64_t batchOf(const std::vector<Tensor> &tensors) const;

  Tensor newOutput(size_t index, int64_t batch) const;

  std::vector<Tensor> run(const std::vector<Tensor> &tensors);
  void run(const std::vector<Tensor> &tensors, const std::vector<Tensor> &results);

  /// Runs on dense arrays that the caller has checked.
  void run(int64_t batch, const void *const *inputArrays, void *const *outputArrays);

  /// One for each of `info().layers`.
  const tcc_layer_counters *profile() const { return descriptor->profile(instance.get()); }
  void resetProfile() { descriptor->reset_profile(instance.get()); }

private:
  /// Declared first, so that the code is unloaded last.
  std::shared_ptr<void> handle;
  const tcc_model_descriptor *descriptor;
  std::unique_ptr<tcc_instance, void (*)(tcc_instance *)> instance = {nullptr, nullptr};
};

} // namespace tcc
