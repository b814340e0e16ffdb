#include "runtime/core/Cpu.h"
#include "runtime/core/InstanceState.h"
#include "runtime/core/System.h"

#include <stdlib.h>

/// The arrays of one call, with inputs and outputs numbered together.
typedef struct Call {
  const tcc_model_info *info;
  int64_t batch;
  const void *const *inputs;
  void *const *outputs;
  /// Null unless the program is open.
  const TccPortSizes *sizes;
  const int64_t *values;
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
  if (call->sizes)
    return call->sizes[index].isHeld ? (int64_t)sizeof(tcc_result)
                                     : call->values[call->sizes[index].bytes];
  const tcc_port *port = portAt(call, index);
  return port->batched ? port->bytes * call->batch : port->bytes;
}

/// These return why the call cannot be made, or null.
static const char *findBatchProblem(const Call *call) {
  if (call->batch < 0)
    return "the batch is negative";
  if (call->batch != 1 && call->sizes)
    return "the model has run-time extents and no batch; call the descriptor's extents->run";
  if (call->batch != 1 && !call->info->has_runtime_batch)
    return "the model has fixed shapes; compile it with N in --input-shape for a run-time batch";
  for (int64_t i = 0, bytes; i < portCount(call); ++i)
    if (portAt(call, i)->batched &&
        __builtin_mul_overflow(portAt(call, i)->bytes, call->batch, &bytes))
      return "the batch is too large to address";
  return NULL;
}

static const char *findArrayProblem(const Call *call, TccSpan *spans) {
  if ((call->info->input_count && !call->inputs) || (call->info->output_count && !call->outputs))
    return "the list of inputs or outputs is NULL";
  for (int64_t i = 0; i < portCount(call); ++i) {
    uintptr_t start = (uintptr_t)arrayAt(call, i);
    spans[i] = (TccSpan){start, start + bytesAt(call, i), i >= call->info->input_count};
    if (!start && spans[i].end)
      return "an input or output is NULL";
  }
  return tccFindOverlap(spans, portCount(call))
             ? "an output overlaps an input or another output; give each its own memory"
             : NULL;
}

static TccJob bindStep(const tcc_instance *instance, const TccStep *step, void **arguments) {
  const int64_t *values = tccIsOpen(instance->program) ? instance->entry->values : NULL;
  for (int64_t i = 0; i < step->argumentCount; ++i) {
    char *base = instance->bases[step->arguments[i].base];
    int64_t offset = step->arguments[i].byteOffset;
    arguments[i] = base ? base + (values ? values[offset] : offset) : NULL;
  }
  return (TccJob){step->kernel, arguments, values ? values[step->tasks] : step->tasks};
}

/// Returns why it fails, or null. A jump or a wave changes `next`, the index of the step that
/// follows.
static const char *runStep(tcc_instance *instance, const TccPlan *plan, const TccStep *step,
                           int64_t *next) {
  void **arguments = instance->arguments;
  TccJob jobs[TccMostJobs] = {bindStep(instance, step, arguments)};
  const char *first = arguments[0];
  switch (step->kind) {
  case TccStepCheck:
    return *first ? step->failure : NULL;
  case TccStepCount:
    return ++instance->iterations > instance->maxIterations ? step->failure : NULL;
  case TccStepMeasure:
    return tccMeasure(instance, step, *(const int64_t *)first);
  case TccStepBranch:
    *next = *first ? *next : step->target;
    return NULL;
  case TccStepJump:
    *next = step->target;
    return NULL;
  default:
    break;
  }
  int32_t count = 1;
  // A profile times each layer alone.
  for (; *next < plan->stepCount && step[1].joins && !instance->entry->counters; ++*next) {
    arguments += step->argumentCount;
    jobs[count++] = bindStep(instance, ++step, arguments);
  }
  tccPoolRun(instance->pool, jobs, count);
  return NULL;
}

static int64_t nextStep(const TccPlan *plan, const bool *selected, int64_t from) {
  while (selected && from < plan->stepCount && !selected[from])
    ++from;
  return from;
}

static const char *runSteps(tcc_instance *instance, const TccPlan *plan, const bool *selected) {
  int64_t start = instance->entry->counters ? tccNowNs() : 0;
  for (int64_t i = nextStep(plan, selected, 0); i < plan->stepCount;) {
    const TccStep *step = &plan->steps[i];
    int64_t next = i + 1;
    const char *failure = runStep(instance, plan, step, &next);
    if (failure)
      return failure;
    i = nextStep(plan, selected, next);
    if (!instance->entry->counters || (i < plan->stepCount && plan->steps[i].layer == step->layer))
      continue;
    int64_t end = tccNowNs();
    tcc_layer_counters *counters = &instance->entry->counters[step->layer];
    counters->calls += 1;
    counters->total_ns += end - start;
    counters->last_start_ns = start;
    counters->last_ns = end - start;
    start = end;
  }
  return NULL;
}

const char *tccRunPlan(tcc_instance *instance, const TccPlan *plan, const bool *selected) {
  ++instance->draw;
  uint32_t floatMode = tccEnterFloatMode();
  const char *failure = runSteps(instance, plan, selected);
  tccLeaveFloatMode(floatMode);
  return failure;
}

/// Covers the samples with the largest plans that fit.
static const char *runSamples(tcc_instance *instance, const Call *call) {
  const TccPlan *plan = instance->program->plans;
  for (int64_t done = 0; done < call->batch; done += plan->batch) {
    while (plan->batch > call->batch - done || (plan->condition && !call->values[plan->condition]))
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
  if (instance->programs != program - program->entry)
    return tccFail(
        instance, TCC_ERROR_INVALID_ARGUMENT,
        "the instance belongs to another model; training and inference each need their own");
  if (atomic_exchange(&instance->running, true))
    return tccFail(instance, TCC_ERROR_BUSY,
                   "the instance is serving another call; give each thread its own instance");
  instance->program = program;
  instance->entry = &instance->entries[program->entry];
  instance->bases[TccBaseExtents] = (char *)instance->entry->values;
  tccPoolAdopt(instance->pool);
  return TCC_OK;
}

tcc_status tccEndCall(tcc_instance *instance, tcc_status status, const char *failure) {
  atomic_store_explicit(&instance->running, false, memory_order_release);
  return failure ? tccFail(instance, status, failure) : TCC_OK;
}

static const char *refusal(tcc_instance *instance, const char *problem) {
  if (!instance->program->extents)
    return problem;
  tccWriteRefusal(instance->program->extents, instance->entry->values, problem, instance->refusal);
  return instance->refusal;
}

/// Brings the instance's values up to date. Returns why the model cannot take the extents, or null.
static const char *takeExtents(tcc_instance *instance, const int64_t *extents) {
  const TccExtents *table = instance->program->extents;
  if (!extents && table->info.extent_count)
    return "the list of extents is NULL";
  bool same = instance->entry->hasValues && !table->lengthCount && !table->measuredCount;
  for (int64_t i = 0; same && i < table->info.extent_count; ++i)
    same = extents[i] == instance->entry->values[i];
  if (same)
    return NULL;
  const char *problem =
      tccEvaluateExtents(table, extents, instance->bases[TccBaseState], instance->entry->values);
  instance->entry->hasValues = !problem;
  return problem ? refusal(instance, problem) : NULL;
}

static tcc_status endWithoutMemory(tcc_instance *instance) {
  if (tccIsCallers(&instance->workspace))
    return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT,
                      refusal(instance, "the workspace is too small for that; ask the model's "
                                        "workspace_bytes_for function"));
  return tccEndCall(instance, TCC_ERROR_OUT_OF_MEMORY,
                    refusal(instance, "there is not enough memory for so large a workspace"));
}

static tcc_status placeMemory(tcc_instance *instance) {
  const TccProgram *program = instance->program;
  const TccExtents *table = tccIsOpen(program) ? program->extents : NULL;
  const int64_t *values = instance->entry->values;
  return tccPlaceMemory(instance, table ? values[table->workspaceBytes] : program->workspaceBytes,
                        table ? values[table->scratchBytes] : program->scratchBytes, 0)
             ? TCC_OK
             : endWithoutMemory(instance);
}

tcc_status tccSizeCall(tcc_instance *instance, const int64_t *extents) {
  const char *problem = instance->program->extents ? takeExtents(instance, extents) : NULL;
  return problem ? tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT, problem)
                 : placeMemory(instance);
}

static tcc_status run(const TccProgram *program, tcc_instance *instance, int64_t batch,
                      const int64_t *extents, const void *const *inputs, void *const *outputs) {
  tcc_status status = tccBeginCall(program, instance);
  if (status)
    return status;
  const TccExtents *table = program->extents;
  const int64_t *values = instance->entry->values;
  Call call = {&program->info, batch, inputs, outputs, tccIsOpen(program) ? table->ports : NULL,
               values};
  const char *problem = findBatchProblem(&call);
  if (problem)
    return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT, problem);
  // Before the arrays, which at an impossible size would seem to overlap.
  status = tccSizeCall(instance, extents);
  if (status)
    return status;
  problem = findArrayProblem(&call, instance->spans);
  if (problem)
    return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT,
                      call.sizes ? refusal(instance, problem) : problem);
  instance->iterations = 0;
  instance->failure = TCC_ERROR_INVALID_VALUE;
  problem = runSamples(instance, &call);
  if (!problem && call.sizes)
    tccReportResults(instance, outputs);
  if (!problem && table)
    tccAdvanceLengths(table, values, instance->bases[TccBaseState]);
  return tccEndCall(instance, instance->failure, problem);
}

tcc_status tccRun(const TccProgram *program, tcc_instance *instance, int64_t batch,
                  const void *const *inputs, void *const *outputs) {
  for (int64_t i = 0; tccIsOpen(program) && i < program->info.output_count; ++i)
    if (program->extents->ports[program->info.input_count + i].isHeld)
      return tccFail(
          instance, TCC_ERROR_INVALID_ARGUMENT,
          "the size of an output depends on the data; call the descriptor's extents->run");
  return run(program, instance, batch, tccIsOpen(program) ? program->extents->typical : &batch,
             inputs, outputs);
}

tcc_status tccRunAt(const TccProgram *program, tcc_instance *instance, const int64_t *extents,
                    const void *const *inputs, void *const *outputs) {
  return run(program, instance, extents && !tccIsOpen(program) ? *extents : 1, extents, inputs,
             outputs);
}

static void writeShapes(const TccProgram *program, const int64_t *values, int64_t *const *inputs,
                        int64_t *const *outputs) {
  Call call = {&program->info};
  for (int64_t i = 0; i < portCount(&call); ++i) {
    int64_t output = i - call.info->input_count;
    int64_t *const *list = output < 0 ? inputs : outputs;
    int64_t *shape = list ? list[output < 0 ? i : output] : NULL;
    for (int64_t d = 0; shape && d < portAt(&call, i)->rank; ++d)
      shape[d] = output >= 0 && program->extents->ports[i].isHeld &&
                         program->extents->info.outputs[output][d].extent == TCC_FROM_DATA
                     ? -1
                     : values[program->extents->ports[i].shape[d]];
  }
}

tcc_status tccShapes(const TccProgram *program, tcc_instance *instance, const int64_t *extents,
                     int64_t *const *inputs, int64_t *const *outputs) {
  int64_t *values;
  tcc_status status =
      instance ? tccBeginCall(program, instance) : tccNewValues(program->extents, extents, &values);
  if (status)
    return status;
  if (!instance) {
    writeShapes(program, values, inputs, outputs);
    free(values);
    return TCC_OK;
  }
  const char *problem = takeExtents(instance, extents);
  if (!problem)
    writeShapes(program, instance->entry->values, inputs, outputs);
  return tccEndCall(instance, TCC_ERROR_INVALID_ARGUMENT, problem);
}
