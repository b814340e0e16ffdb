#include "runtime/core/Cpu.h"
#include "runtime/core/Digits.h"
#include "runtime/core/InstanceState.h"
#include "runtime/core/System.h"
#include "runtime/core/WeightsFile.h"

#include <stdlib.h>
#include <string.h>

enum { MaxThreads = 4096 };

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

/// The most that any entry point needs. The memory is that of the typical extents.
typedef struct Needs {
  int64_t tasks, arguments, ports, workspaceBytes, scratchBytes;
  bool isOpen;
} Needs;

static void raiseTo(int64_t *most, int64_t value) { *most = value > *most ? value : *most; }

static Needs needsOf(const TccProgram *program) {
  Needs most = {1, 1};
  const TccProgram *end = program + 1 + program->laterEntries;
  for (program -= program->entry; program < end; ++program) {
    for (int64_t p = 0; p < program->planCount; ++p) {
      for (int64_t s = 0, tasks = 0; s < program->plans[p].stepCount; ++s) {
        const TccStep *step = &program->plans[p].steps[s];
        tasks = (step->joins ? tasks : 0) + step->tasks;
        raiseTo(&most.tasks, tccIsOpen(program) ? program->extents->mostTasks : tasks);
        raiseTo(&most.arguments, step->argumentCount);
      }
    }
    raiseTo(&most.ports, program->info.input_count + program->info.output_count);
    raiseTo(&most.workspaceBytes, program->workspaceBytes);
    raiseTo(&most.scratchBytes, program->scratchBytes);
    most.isOpen |= tccIsOpen(program);
  }
  return most;
}

/// Returns 0 for an invalid count. No more threads are started than any wave has tasks.
static int32_t chooseThreads(const TccProgram *program, int64_t threads) {
  const char *variable = threads ? NULL : tccEnvironment("TCC_NUM_THREADS");
  if (variable && *variable) {
    threads = tccParseDigits(&variable);
    threads = *variable ? -1 : threads;
  }
  if (threads < 0 || threads > MaxThreads)
    return 0;
  threads = threads ? threads : tccUsableCpus();
  int64_t useful = needsOf(program).tasks;
  return (int32_t)(threads < useful ? threads : useful);
}

static size_t bytesFor(const TccProgram *program, int32_t threads) {
  Needs needs = needsOf(program);
  return tccMemoryBytes(needs.workspaceBytes, needs.scratchBytes, threads);
}

size_t tccWorkspaceBytes(const TccProgram *program, int32_t threads) {
  return bytesFor(program, chooseThreads(program, threads));
}

size_t tccWorkspaceBytesFor(const TccProgram *program, int32_t threads, const int64_t *extents) {
  const TccExtents *table = program->extents;
  int64_t *values;
  if (tccNewValues(table, extents, &values))
    return 0;
  size_t bytes = tccMemoryBytes(values[table->workspaceBytes], values[table->scratchBytes],
                                chooseThreads(program, threads));
  free(values);
  return bytes == SIZE_MAX ? 0 : bytes;
}

tcc_status tccNewValues(const TccExtents *table, const int64_t *extents, int64_t **values) {
  if (!extents && table->info.extent_count)
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT, "the list of extents is NULL");
  *values = malloc(tccValueCount(table) * sizeof **values);
  if (!*values)
    return tccFail(NULL, TCC_ERROR_OUT_OF_MEMORY, "there is not enough memory");
  const char *problem = tccEvaluateExtents(table, extents, NULL, *values);
  if (!problem)
    return TCC_OK;
  free(*values);
  return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT, problem);
}

bool tccPlaceMemory(tcc_instance *instance, int64_t workspaceBytes, int64_t scratchBytes,
                    int64_t keptBytes) {
  if (!tccReserve(&instance->workspace,
                  tccMemoryBytes(workspaceBytes, scratchBytes, instance->threads), keptBytes))
    return false;
  char *start = tccAlignedStart(&instance->workspace);
  instance->bases[TccBaseWorkspace] = start;
  tccPoolSetScratch(instance->pool, start + workspaceBytes, scratchBytes);
  return true;
}

static bool allocateEntry(TccEntry *entry, const TccProgram *program) {
  int64_t layers = program->info.layer_count;
  if (layers)
    entry->counters = calloc(layers, sizeof(tcc_layer_counters));
  if (program->extents)
    entry->values = calloc(tccValueCount(program->extents), sizeof(int64_t));
  return (!layers || entry->counters) && (!program->extents || entry->values);
}

static bool allocate(tcc_instance *instance, const tcc_instance_options *options) {
  const TccProgram *programs = instance->programs;
  Needs needs = needsOf(programs);
  instance->bases = calloc(TccBaseFirstPort + needs.ports, sizeof(char *));
  instance->arguments = calloc(TccMostJobs * needs.arguments, sizeof(void *));
  instance->entries = calloc(tccEntryCount(programs), sizeof(TccEntry));
  instance->refusal = calloc(TccRefusalBytes, 1);
  instance->spans = calloc(needs.ports + 1, sizeof(TccSpan));
  instance->results = calloc(needs.ports + 1, sizeof(TccWorkspace));
  instance->portCount = instance->results ? needs.ports : 0;
  if (!instance->spans || !instance->results || !instance->bases || !instance->arguments ||
      !instance->entries || !instance->refusal)
    return false;
  for (int64_t i = 0; i < tccEntryCount(programs); ++i)
    if (!allocateEntry(&instance->entries[i], &programs[i]))
      return false;
  if (options->workspace)
    instance->workspace = (TccWorkspace){options->workspace, options->workspace_bytes};
  instance->pool = tccPoolCreate(instance->threads, options);
  return instance->pool &&
         (needs.isOpen || tccPlaceMemory(instance, needs.workspaceBytes, needs.scratchBytes, 0));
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
  return options->max_iterations < 0 ? "max_iterations must not be negative" : NULL;
}

static const TccCpuFeature *missingFeature(const TccProgram *program) {
  for (int64_t i = 0; i < program->featureCount; ++i)
    if (!tccCpuHas(&program->features[i]))
      return &program->features[i];
  return NULL;
}

int64_t tccChooseProgram(const TccProgram *programs, int64_t count) {
  const char *wanted = tccEnvironment("TCC_CPU");
  int64_t chosen = count - 1;
  for (int64_t i = count - 1; count > 1 && i >= 0; --i) {
    const TccProgram *row = programs + i * tccEntryCount(programs);
    if (missingFeature(row))
      continue;
    chosen = i;
    if (wanted && strcmp(wanted, row->info.cpu) == 0)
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
  if (options.workspace && !needsOf(program).isOpen &&
      options.workspace_bytes < bytesFor(program, threads))
    return tccFail(NULL, TCC_ERROR_INVALID_ARGUMENT,
                   "the workspace is too small; ask the model's workspace_bytes function");

  tcc_instance *instance = calloc(1, sizeof *instance);
  if (instance) {
    instance->programs = program;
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
  instance->bases[TccBaseSeed] = (char *)&instance->draw;
  // The calls count up from here, so neighbouring seeds must lie far apart.
  instance->draw = options.seed * 0xd1342543de82ef95;
  instance->maxIterations = options.max_iterations ? options.max_iterations : INT64_MAX;
  if (!tccCreateState(instance)) {
    tccDestroy(instance);
    return tccFail(NULL, TCC_ERROR_OUT_OF_MEMORY, "there is not enough memory for the state");
  }
  *result = instance;
  return TCC_OK;
}

void tccDestroy(tcc_instance *instance) {
  if (!instance)
    return;
  tccPoolDestroy(instance->pool);
  if (instance->holdsWeightsFile)
    tccReleaseWeights();
  tccReleaseWorkspace(&instance->workspace);
  tccReleaseState(instance);
  for (int64_t i = 0; instance->entries && i < tccEntryCount(instance->programs); ++i) {
    free(instance->entries[i].values);
    free(instance->entries[i].counters);
  }
  for (int64_t i = 0; i < instance->portCount; ++i)
    tccReleaseWorkspace(&instance->results[i]);
  free(instance->results);
  free(instance->spans);
  free(instance->entries);
  free(instance->refusal);
  free(instance->bases);
  free(instance->arguments);
  free(instance->selected);
  free(instance);
}

int32_t tccThreads(const tcc_instance *instance) { return instance ? instance->threads : 0; }

const tcc_layer_counters *tccProfile(const tcc_instance *instance, int64_t entry) {
  return instance && entry < tccEntryCount(instance->programs) ? instance->entries[entry].counters
                                                               : NULL;
}

void tccResetProfile(tcc_instance *instance) {
  for (int64_t i = 0; instance && i < tccEntryCount(instance->programs); ++i)
    if (instance->entries[i].counters)
      memset(instance->entries[i].counters, 0,
             instance->programs[i].info.layer_count * sizeof(tcc_layer_counters));
}
