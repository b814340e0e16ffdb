#pragma once

#include "runtime/module/Signature.h"
#include "runtime/module/Workers.h"

namespace tcc {

/// An instance of a compiled training step, and the arrays of a whole batch that it works on.
class CompiledStep {
public:
  CompiledStep(const ModelLibrary &library, const tcc_instance_options *options);
  CompiledStep(const CompiledStep &) = delete;
  CompiledStep &operator=(const CompiledStep &) = delete;

  const void *initialValue(const Slot &slot) const;

  /// Makes the next calls use memory of the caller's for an array.
  void bind(int64_t array, void *memory) { arrays[array] = memory; }

  /// Gives an array, or with a batch each of its samples, another size than its port has.
  void resize(int64_t array, int64_t newBytes) { bytes[array] = newBytes; }

  /// Makes them use the step's own, and returns it.
  char *own(int64_t array);

  /// Copy `samples` samples, from `first` on, to or from the start of the step's own array.
  void copyIn(int64_t array, const Tensor &source, int64_t first, int64_t samples);
  void copyOut(int64_t array, const Tensor &dense, int64_t first, int64_t samples);

  /// Fill the batch after its first `samples`.
  void padWithCopies(int64_t array, int64_t samples);
  void padWithZeros(int64_t array, int64_t samples);

  void forward() { call(step.forward); }
  void backward() { call(step.backward); }

  /// Frees the workspace and the step's own arrays until they are next used.
  void releaseMemory();

  int32_t threads() const { return model.threads(instance.get()); }
  const tcc_layer_counters *profile() const { return model.profile(instance.get()); }
  void resetProfile() { model.reset_profile(instance.get()); }

  Workers workers;

private:
  const tcc_port &portOf(int64_t array) const { return step.info->arrays[array].port; }
  int64_t wholeBytes(int64_t array) const {
    return bytes[array] * (portOf(array).batched ? step.info->batch : 1);
  }
  void call(tcc_status (*function)(tcc_instance *, void *const *));

  const tcc_model_descriptor &model;
  const tcc_training_descriptor &step;
  Bytes workspace;
  std::unique_ptr<tcc_instance, void (*)(tcc_instance *)> instance = {nullptr, nullptr};
  std::vector<void *> arrays;
  std::vector<Bytes> owned;
  std::vector<int64_t> bytes;
};

} // namespace tcc
