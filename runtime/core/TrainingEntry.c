// Binds the training step to one model. The back end defines `tccTraining`, or else puts null in
// place of the descriptor, which leaves all code for training unused.
#include "runtime/core/Instance.h"
#include "runtime/core/Training.h"

extern const TccTraining tccTraining;

static tcc_status create(const tcc_instance_options *options, tcc_instance **instance) {
  return tccCreateTraining(&tccTraining, options, instance);
}

static size_t workspaceBytes(int32_t threads) {
  return tccWorkspaceBytes(&tccTraining.program, threads);
}

static const void *initialValue(const tcc_instance *instance, int64_t array) {
  return tccInitialValue(&tccTraining, instance, array);
}

static tcc_status forward(tcc_instance *instance, void *const *arrays) {
  return tccForward(&tccTraining, instance, arrays);
}

static tcc_status backward(tcc_instance *instance, void *const *arrays) {
  return tccBackward(&tccTraining, instance, arrays);
}

const tcc_training_descriptor tccTrainingDescriptor = {
    .info = &tccTraining.info,
    .create = create,
    .workspace_bytes = workspaceBytes,
    .initial_value = initialValue,
    .forward = forward,
    .backward = backward,
};
