// Binds the core to one model. The back end defines `tccPrograms`, and exports each function here
// with the model's name in place of "model".
#include "runtime/core/Instance.h"
#include "runtime/core/Training.h"

#include <pthread.h>

extern const TccProgram tccPrograms[];
extern const int64_t tccVariantCount;

static tcc_model_descriptor descriptor;
static tcc_extents_descriptor extentsDescriptor;
static const TccProgram *chosen;

static void choose(void);

static const TccProgram *program(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, choose);
  return chosen;
}

// The descriptor points to no exported function, which a model of the same name could interpose.
static tcc_status create(const tcc_instance_options *options, tcc_instance **instance) {
  return tccCreate(program(), options, instance);
}

static size_t workspaceBytes(int32_t threads) { return tccWorkspaceBytes(program(), threads); }

// These four are not exported: the typed functions that the back end generates call them.
tcc_status tccRunArrays(tcc_instance *instance, int64_t batch, const void *const *inputs,
                        void *const *outputs) {
  return tccRun(program(), instance, batch, inputs, outputs);
}

tcc_status tccRunArraysAt(tcc_instance *instance, const int64_t *extents, const void *const *inputs,
                          void *const *outputs) {
  return tccRunAt(program(), instance, extents, inputs, outputs);
}

tcc_status tccShapesAt(tcc_instance *instance, const int64_t *extents, int64_t *const *inputs,
                       int64_t *const *outputs) {
  return tccShapes(program(), instance, extents, inputs, outputs);
}

size_t tccWorkspaceBytesAt(int32_t threads, const int64_t *extents) {
  return tccWorkspaceBytesFor(program(), threads, extents);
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
  program();
  return &descriptor;
}

static void choose(void) {
  int64_t variant = tccChooseProgram(tccPrograms, tccVariantCount);
  chosen = &tccPrograms[variant];
  descriptor = (tcc_model_descriptor){
      .abi_version = TCC_MODEL_ABI_VERSION,
      .size = sizeof(tcc_model_descriptor),
      .info = &chosen->info,
      .create = create,
      .run = tccRunArrays,
      .destroy = tccDestroy,
      .last_error = tccLastError,
      .workspace_bytes = workspaceBytes,
      .threads = tccThreads,
      .profile = tccProfile,
      .reset_profile = tccResetProfile,
      .training = tccDescribeTraining(variant),
  };
  if (!chosen->extents)
    return;
  extentsDescriptor = (tcc_extents_descriptor){&chosen->extents->info, tccRunArraysAt, tccShapesAt,
                                               tccWorkspaceBytesAt};
  descriptor.extents = &extentsDescriptor;
}
