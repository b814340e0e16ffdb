// Binds the training step to one model. The back end defines `tccTrainings`, or else makes
// `tccDescribeTraining` return null, which leaves all code for training unused.
#include "runtime/core/Instance.h"
#include "runtime/core/Training.h"

extern const TccTraining tccTrainings[];

static const TccTraining *chosen;

static tcc_status create(const tcc_instance_options *options, tcc_instance **instance) {
  return tccCreateTraining(chosen, options, instance);
}

static size_t workspaceBytes(int32_t threads) {
  return tccWorkspaceBytes(&chosen->program, threads);
}

static const void *initialValue(const tcc_instance *instance, int64_t array) {
  return tccInitialValue(chosen, instance, array);
}

static tcc_status forward(tcc_instance *instance, void *const *arrays) {
  return tccForward(chosen, instance, arrays);
}

static tcc_status backward(tcc_instance *instance, void *const *arrays) {
  return tccBackward(chosen, instance, arrays);
}

const tcc_training_descriptor *tccDescribeTraining(int64_t variant) {
  static tcc_training_descriptor descriptor = {
      .create = create,
      .workspace_bytes = workspaceBytes,
      .initial_value = initialValue,
      .forward = forward,
      .backward = backward,
  };
  chosen = &tccTrainings[variant];
  descriptor.info = &chosen->info;
  return &descriptor;
}
