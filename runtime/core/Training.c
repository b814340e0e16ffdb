#include "runtime/core/Training.h"

#include "runtime/core/InstanceState.h"

#include <stdlib.h>
#include <string.h>

tcc_status tccCreateTraining(const TccTraining *training, const tcc_instance_options *options,
                             tcc_instance **instance) {
  tcc_status status = tccCreate(&training->program, options, instance);
  if (status)
    return status;
  (*instance)->selected = calloc(training->program.plans->stepCount + 1, sizeof(bool));
  if ((*instance)->selected)
    return TCC_OK;
  tccDestroy(*instance);
  *instance = NULL;
  return tccFail(NULL, TCC_ERROR_OUT_OF_MEMORY, "there is not enough memory for the instance");
}

const void *tccInitialValue(const TccTraining *training, const tcc_instance *instance,
                            int64_t array) {
  if (!instance || instance->programs != &training->program || array < 0 ||
      array >= training->info.array_count || training->initialOffsets[array] < 0)
    return NULL;
  return instance->bases[TccBaseWeights] + training->initialOffsets[array];
}

/// Input gradients may share their kernels, so none can be left out alone.
static bool wantsSomeInputGradients(const tcc_training_info *info, void *const *arrays) {
  bool wanted = false, unwanted = false;
  for (int64_t i = 0; i < info->array_count; ++i) {
    if (info->arrays[i].role != TCC_ROLE_INPUT_GRADIENT || !info->arrays[i].port.bytes)
      continue;
    wanted |= arrays[i] != NULL;
    unwanted |= arrays[i] == NULL;
  }
  return wanted && unwanted;
}

static bool writesWantedGradient(const TccStep *step, void *const *arrays) {
  for (int64_t i = step->readCount; i < step->argumentCount; ++i) {
    int64_t array = step->arguments[i].base - TccBaseFirstPort;
    if (array >= 0 && arrays[array])
      return true;
  }
  return false;
}

static void selectForward(const TccTraining *training, bool *selected) {
  for (int64_t i = 0; i < training->program.plans->stepCount; ++i)
    selected[i] = i < training->forwardSteps;
}

static void selectBackward(const TccTraining *training, void *const *arrays, bool *selected) {
  const TccPlan *plan = training->program.plans;
  memset(selected, 0, plan->stepCount * sizeof *selected);
  for (int64_t i = plan->stepCount - 1; i >= training->forwardSteps; --i) {
    const TccStep *step = &plan->steps[i];
    selected[i] |= writesWantedGradient(step, arrays);
    for (int64_t n = 0; selected[i] && n < step->needCount; ++n)
      selected[step->needs[n]] |= step->needs[n] >= training->forwardSteps;
  }
}

static bool usesMissingArray(const TccTraining *training, const TccStep *step,
                             void *const *arrays) {
  for (int64_t i = 0; i < step->argumentCount; ++i) {
    int64_t array = step->arguments[i].base - TccBaseFirstPort;
    if (array >= 0 && !arrays[array] && training->info.arrays[array].port.bytes)
      return true;
  }
  return false;
}

/// Gives the selected steps their arrays. Returns why they cannot run, or null.
static const char *bindArrays(const TccTraining *training, tcc_instance *instance,
                              void *const *arrays) {
  const TccPlan *plan = training->program.plans;
  for (int64_t i = 0; i < plan->stepCount; ++i)
    if (instance->selected[i] && usesMissingArray(training, &plan->steps[i], arrays))
      return "an array that this half of the training step uses is NULL";
  for (int64_t i = 0; i < training->info.array_count; ++i)
    instance->bases[TccBaseFirstPort + i] = arrays[i];
  return NULL;
}

static const char *prepareForward(const TccTraining *training, tcc_instance *instance,
                                  void *const *arrays) {
  if (!arrays)
    return "the list of arrays is NULL";
  selectForward(training, instance->selected);
  return bindArrays(training, instance, arrays);
}

static const char *prepareBackward(const TccTraining *training, tcc_instance *instance,
                                   void *const *arrays) {
  if (!arrays)
    return "the list of arrays is NULL";
  if (!instance->hasRunForward)
    return "backward must follow a forward that succeeded";
  if (wantsSomeInputGradients(&training->info, arrays))
    return "the input gradients must all be NULL, or none";
  selectBackward(training, arrays, instance->selected);
  return bindArrays(training, instance, arrays);
}

tcc_status tccForward(const TccTraining *training, tcc_instance *instance, void *const *arrays) {
  tcc_status status = tccBeginCall(&training->program, instance);
  if (status)
    return status;
  instance->hasRunForward = false;
  const char *problem = prepareForward(training, instance, arrays);
  if (problem)
    return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT, problem);
  status = tccSizeCall(instance,
                       training->program.extents ? arrays[training->info.array_count - 1] : NULL);
  if (status)
    return status;
  const char *failure = tccRunPlan(instance, training->program.plans, instance->selected);
  instance->hasRunForward = !failure;
  return tccEndCall(instance, TCC_ERROR_INVALID_VALUE, failure);
}

tcc_status tccBackward(const TccTraining *training, tcc_instance *instance, void *const *arrays) {
  tcc_status status = tccBeginCall(&training->program, instance);
  if (status)
    return status;
  const char *problem = prepareBackward(training, instance, arrays);
  if (problem)
    return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT, problem);
  return tccEndCall(instance, TCC_ERROR_INVALID_VALUE,
                    tccRunPlan(instance, training->program.plans, instance->selected));
}
