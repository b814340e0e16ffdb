// Binds the core to one model. The back end defines `tccProgram`, and exports each function here
// with the model's name in place of "model".
#include "runtime/core/Instance.h"

extern const TccProgram tccProgram;
extern const tcc_training_descriptor tccTrainingDescriptor;

// The descriptor points to no exported function, which a model of the same name could interpose.
static tcc_status create(const tcc_instance_options *options, tcc_instance **instance) {
  return tccCreate(&tccProgram, options, instance);
}

static size_t workspaceBytes(int32_t threads) { return tccWorkspaceBytes(&tccProgram, threads); }

/// Not exported: the typed `run` that the back end generates calls it.
tcc_status tccRunArrays(tcc_instance *instance, int64_t batch, const void *const *inputs,
                        void *const *outputs) {
  return tccRun(&tccProgram, instance, batch, inputs, outputs);
}

tcc_status model_create(const tcc_instance_options *options, tcc_instance **instance) {
  return create(options, instance);
}

void model_destroy(tcc_instance *instance) { tccDestroy(instance); }

const char *model_last_error(const tcc_instance *instance) { return tccLastError(instance); }

size_t model_workspace_bytes(int32_t threads) { return workspaceBytes(threads); }

const tcc_layer_counters *model_profile(const tcc_instance *instance) {
  return tccProfile(instance);
}

void model_reset_profile(tcc_instance *instance) { tccResetProfile(instance); }

const tcc_model_descriptor *model_descriptor(void) {
  static const tcc_model_descriptor descriptor = {
      .abi_version = TCC_MODEL_ABI_VERSION,
      .size = sizeof(tcc_model_descriptor),
      .info = &tccProgram.info,
      .create = create,
      .run = tccRunArrays,
      .destroy = tccDestroy,
      .last_error = tccLastError,
      .workspace_bytes = workspaceBytes,
      .threads = tccThreads,
      .profile = tccProfile,
      .reset_profile = tccResetProfile,
      .training = &tccTrainingDescriptor,
  };
  return &descriptor;
}
