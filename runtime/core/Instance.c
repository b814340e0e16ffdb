#include "runtime/core/Cpu.h"
#include "runtime/core/InstanceState.h"
#include "runtime/core/WeightsFile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { Alignment = 64, HugePage = 2 << 20, MaxThreads = 4096 };

/// The last failure that had no instance to hold its message.
static const char *_Atomic modelError;

tcc_status tccFail(tcc_instance *instance, tcc_status status, const char *message) {
  atomic_store(instance ? &instance->error : &modelError, message);
  return status;
}

const char *tccLastError(const tcc_instance *instance) {
  const char *message = instance ? instance->error : modelError;
  return message ? message : "";
}

static size_t roundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

static char *alignUp(char *address, size_t unit) {
  return address + (roundUp((uintptr_t)address, unit) - (uintptr_t)address);
}

typedef struct StepLimits {
  int64_t tasks;
  int64_t arguments;
} StepLimits;

static StepLimits largestSteps(const TccProgram *program) {
  StepLimits most = {1, 1};
  for (int64_t p = 0; p < program->planCount; ++p) {
    for (int64_t s = 0; s < program->plans[p].stepCount; ++s) {
      const TccStep *step = &program->plans[p].steps[s];
      most.tasks = step->tasks > most.tasks ? step->tasks : most.tasks;
      most.arguments = step->argumentCount > most.arguments ? step->argumentCount : most.arguments;
    }
  }
  return most;
}

/// Returns 0 for an invalid count. No more threads are started than any step has tasks.
static int32_t chooseThreads(const TccProgram *program, int64_t threads) {
  const char *variable = threads ? NULL : getenv("TCC_NUM_THREADS");
  if (variable && *variable) {
    threads = tccParseDigits(&variable);
    threads = *variable ? -1 : threads;
  }
  if (threads < 0 || threads > MaxThreads)
    return 0;
  threads = threads ? threads : tccUsableCpus();
  int64_t useful = largestSteps(program).tasks;
  return (int32_t)(threads < useful ? threads : useful);
}

/// With room to align any address.
static size_t bytesFor(const TccProgram *program, int32_t threads) {
  return program->workspaceBytes + threads * program->scratchBytes + Alignment;
}

size_t tccWorkspaceBytes(const TccProgram *program, int32_t threads) {
  return bytesFor(program, chooseThreads(program, threads));
}

/// Huge pages save TLB misses, and keep the cache's sets evenly used from one run to the next.
static char *mapWorkspace(tcc_instance *instance, size_t bytes) {
  bool huge = bytes >= HugePage / 4;
  size_t mappingBytes = huge ? roundUp(bytes, HugePage) + HugePage : bytes;
  char *mapping =
      mmap(NULL, mappingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return NULL;
  instance->mapping = mapping;
  instance->mappingBytes = mappingBytes;
  if (!huge)
    return mapping;
  char *start = alignUp(mapping, HugePage);
  madvise(start, mappingBytes - HugePage, MADV_HUGEPAGE);
  return start;
}

static bool allocate(tcc_instance *instance, const tcc_instance_options *options) {
  const TccProgram *program = instance->program;
  const tcc_model_info *info = &program->info;
  instance->bases =
      calloc(TccBaseFirstPort + info->input_count + info->output_count, sizeof(char *));
  instance->arguments = calloc(largestSteps(program).arguments, sizeof(void *));
  if (info->layer_count)
    instance->counters = calloc(info->layer_count, sizeof(tcc_layer_counters));
  char *workspace = options->workspace
                        ? alignUp(options->workspace, Alignment)
                        : mapWorkspace(instance, bytesFor(program, instance->threads));
  if (!instance->bases || !instance->arguments || (info->layer_count && !instance->counters) ||
      !workspace)
    return false;
  instance->bases[TccBaseWorkspace] = workspace;
  instance->pool =
      tccPoolCreate(instance->threads, workspace + program->workspaceBytes, program->scratchBytes,
                    options->parallel_for, options->parallel_for_context);
  return instance->pool != NULL;
}

/// Reads options of any release. Returns why they cannot be used, or null.
static const char *readOptions(const tcc_instance_options *given, tcc_instance_options *options) {
  memset(options, 0, sizeof *options);
  if (!given)
    return NULL;
  if (given->size < sizeof given->size || given->size > 4096)
    return "set the size field of the options to sizeof(tcc_instance_options)";
  for (size_t i = sizeof *options; i < given->size; ++i)
    if (((const char *)given)[i])
      return "an option is newer than this model; compile the model again";
  memcpy(options, given, given->size < sizeof *options ? given->size : sizeof *options);
  return NULL;
}

static const TccCpuFeature *missingFeature(const TccProgram *program) {
  for (int64_t i = 0; i < program->featureCount; ++i)
    if (!tccCpuHas(&program->features[i]))
      return &program->features[i];
  return NULL;
}

int64_t tccChooseProgram(const TccProgram *programs, int64_t count) {
  const char *wanted = getenv("TCC_CPU");
  int64_t chosen = count - 1;
  for (int64_t i = count - 1; count > 1 && i >= 0; --i) {
    if (missingFeature(&programs[i]))
      continue;
    chosen = i;
    if (wanted && strcmp(wanted, programs[i].info.cpu) == 0)
      break;
  }
  return chosen;
}

tcc_status tccCreate(const TccProgram *program, const tcc_instance_options *given,
                     tcc_instance **result) {
  if (!result)
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT, "the place for the new instance is NULL");
  *result = NULL;
  const TccCpuFeature *missing = missingFeature(program);
  if (missing)
    return tccFail(NULL, TCC_ERROR_UNSUPPORTED_CPU, missing->failure);

  tcc_instance_options options;
  const char *problem = readOptions(given, &options);
  if (problem)
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT, problem);
  int32_t threads = chooseThreads(program, options.threads);
  if (!threads)
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT,
                   options.threads ? "the thread count must be from 1 to 4096, or 0 for the default"
                                   : "TCC_NUM_THREADS must be a whole number from 1 to 4096");
  if (options.workspace && options.workspace_bytes < bytesFor(program, threads))
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT,
                   "the workspace is too small; ask the model's workspace_bytes function");

  tcc_instance *instance = calloc(1, sizeof *instance);
  if (instance) {
    instance->program = program;
    instance->threads = threads;
  }
  if (!instance || !allocate(instance, &options)) {
    tccDestroy(instance);
    return tccFail(NULL, TCC_ERROR_OUT_OF_MEMORY, "there is not enough memory for the workspace");
  }
  const void *weights = program->weights;
  if (program->weightsFile) {
    tcc_status status = tccAcquireWeights(program->weightsFile, options.weights_path, &weights);
    if (status) {
      tccDestroy(instance);
      return status;
    }
    instance->holdsWeightsFile = true;
  }
  instance->bases[TccBaseWeights] = (char *)weights;
  *result = instance;
  return TCC_OK;
}

void tccDestroy(tcc_instance *instance) {
  if (!instance)
    return;
  tccPoolDestroy(instance->pool);
  if (instance->holdsWeightsFile)
    tccReleaseWeights();
  if (instance->mapping)
    munmap(instance->mapping, instance->mappingBytes);
  free(instance->bases);
  free(instance->arguments);
  free(instance->counters);
  free(instance->selected);
  free(instance);
}

int32_t tccThreads(const tcc_instance *instance) { return instance ? instance->threads : 0; }

const tcc_layer_counters *tccProfile(const tcc_instance *instance) {
  return instance ? instance->counters : NULL;
}

void tccResetProfile(tcc_instance *instance) {
  if (instance && instance->counters)
    memset(instance->counters, 0, instance->program->info.layer_count * sizeof *instance->counters);
}
