#include "runtime/core/Cpu.h"
#include "runtime/core/InstanceState.h"

/// The arrays of one call, with inputs and outputs numbered together.
typedef struct Call {
  const tcc_model_info *info;
  int64_t batch;
  const void *const *inputs;
  void *const *outputs;
} Call;

static int64_t portCount(const Call *call) {
  return call->info->input_count + call->info->output_count;
}

static const tcc_port *portAt(const Call *call, int64_t index) {
  int64_t output = index - call->info->input_count;
  return output < 0 ? &call->info->inputs[index] : &call->info->outputs[output];
}

static char *arrayAt(const Call *call, int64_t index) {
  int64_t output = index - call->info->input_count;
  return output < 0 ? (char *)call->inputs[index] : call->outputs[output];
}

static int64_t bytesAt(const Call *call, int64_t index) {
  const tcc_port *port = portAt(call, index);
  return port->batched ? port->bytes * call->batch : port->bytes;
}

static bool overlap(const Call *call, int64_t a, int64_t b) {
  uintptr_t startA = (uintptr_t)arrayAt(call, a), startB = (uintptr_t)arrayAt(call, b);
  uintptr_t bytesA = bytesAt(call, a), bytesB = bytesAt(call, b);
  return bytesA && bytesB && startA < startB + bytesB && startB < startA + bytesA;
}

/// Returns why the call cannot be made, or null.
static const char *findProblem(const Call *call) {
  if (call->batch < 0)
    return "the batch is negative";
  if (call->batch != 1 && !call->info->has_runtime_batch)
    return "the model has fixed shapes; compile it with N in --input-shape for a run-time batch";
  if ((call->info->input_count && !call->inputs) || (call->info->output_count && !call->outputs))
    return "the list of inputs or outputs is NULL";
  for (int64_t i = 0; i < portCount(call); ++i) {
    int64_t bytes;
    if (portAt(call, i)->batched &&
        __builtin_mul_overflow(portAt(call, i)->bytes, call->batch, &bytes))
      return "the batch is too large to address";
    if (!arrayAt(call, i) && bytesAt(call, i))
      return "an input or output is NULL";
  }
  for (int64_t output = call->info->input_count; output < portCount(call); ++output)
    for (int64_t other = 0; other < output; ++other)
      if (overlap(call, output, other))
        return "an output overlaps an input or another output; give each its own memory";
  return NULL;
}

enum { Failed = -1 };

/// Returns the index of the step that follows.
static int64_t runStep(tcc_instance *instance, const TccStep *step, int64_t next) {
  for (int64_t i = 0; i < step->argumentCount; ++i) {
    char *base = instance->bases[step->arguments[i].base];
    instance->arguments[i] = base ? base + step->arguments[i].byteOffset : NULL;
  }
  const char *flag = instance->arguments[0];
  switch (step->kind) {
  case TccStepCheck:
    return *flag ? Failed : next;
  case TccStepBranch:
    return *flag ? next : step->target;
  case TccStepJump:
    return step->target;
  default:
    tccPoolRun(instance->pool, step->kernel, instance->arguments, step->tasks);
    return next;
  }
}

static int64_t nextStep(const TccPlan *plan, const bool *selected, int64_t from) {
  while (selected && from < plan->stepCount && !selected[from])
    ++from;
  return from;
}

static const char *runSteps(tcc_instance *instance, const TccPlan *plan, const bool *selected) {
  int64_t start = instance->counters ? tccNowNs() : 0;
  for (int64_t i = nextStep(plan, selected, 0); i < plan->stepCount;) {
    const TccStep *step = &plan->steps[i];
    int64_t next = runStep(instance, step, i + 1);
    if (next == Failed)
      return step->failure;
    i = nextStep(plan, selected, next);
    if (!instance->counters || (i < plan->stepCount && plan->steps[i].layer == step->layer))
      continue;
    int64_t end = tccNowNs();
    tcc_layer_counters *counters = &instance->counters[step->layer];
    counters->calls += 1;
    counters->total_ns += end - start;
    counters->last_start_ns = start;
    counters->last_ns = end - start;
    start = end;
  }
  return NULL;
}

const char *tccRunPlan(tcc_instance *instance, const TccPlan *plan, const bool *selected) {
  uint32_t floatMode = tccEnterFloatMode();
  const char *failure = runSteps(instance, plan, selected);
  tccLeaveFloatMode(floatMode);
  return failure;
}

/// Covers the samples with the largest plans that fit.
static const char *runSamples(tcc_instance *instance, const Call *call) {
  const TccPlan *plan = instance->program->plans;
  for (int64_t done = 0; done < call->batch; done += plan->batch) {
    while (plan->batch > call->batch - done)
      ++plan;
    for (int64_t i = 0; i < portCount(call); ++i) {
      const tcc_port *port = portAt(call, i);
      char *array = arrayAt(call, i);
      instance->bases[TccBaseFirstPort + i] =
          array && port->batched ? array + done * port->bytes : array;
    }
    const char *failure = tccRunPlan(instance, plan, NULL);
    if (failure)
      return failure;
  }
  return NULL;
}

tcc_status tccBeginCall(const TccProgram *program, tcc_instance *instance) {
  if (!instance)
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT, "the instance is NULL");
  if (instance->program != program)
    return tccFail(
        instance, TCC_ERROR_INVALID_ARGUMENT,
        "the instance belongs to another model; training and inference each need their own");
  if (atomic_exchange(&instance->running, true))
    return tccFail(instance, TCC_ERROR_BUSY,
                   "the instance is serving another call; give each thread its own instance");
  tccPoolAdopt(instance->pool);
  return TCC_OK;
}

tcc_status tccEndCall(tcc_instance *instance, tcc_status status, const char *failure) {
  atomic_store_explicit(&instance->running, false, memory_order_release);
  return failure ? tccFail(instance, status, failure) : TCC_OK;
}

tcc_status tccRun(const TccProgram *program, tcc_instance *instance, int64_t batch,
                  const void *const *inputs, void *const *outputs) {
  tcc_status status = tccBeginCall(program, instance);
  if (status)
    return status;
  Call call = {&program->info, batch, inputs, outputs};
  const char *problem = findProblem(&call);
  if (problem)
    return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT, problem);
  return tccEndCall(instance, TCC_ERROR_INVALID_VALUE, runSamples(instance, &call));
}
