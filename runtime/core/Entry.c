// Binds the core to one model. The back end defines the three tables, and exports each function
// here with the model's name in place of "model".
#include "runtime/core/Instance.h"
#include "runtime/core/System.h"
#include "runtime/core/Training.h"

extern const TccProgram tccPrograms[];
extern const int64_t tccVariantCount;
extern const TccEntryFunctions tccEntryFunctions[];

static struct {
  tcc_model_descriptor model;
  tcc_extents_descriptor extents;
  tcc_state_descriptor state;
} descriptors[TccMostEntries];
static const tcc_model_descriptor *entries[TccMostEntries];
static const TccProgram *chosen;

static void choose(void);

static const TccProgram *programs(void) {
  tccInitializeOnce(choose);
  return chosen;
}

// The descriptor points to no exported function, which a model of the same name could interpose.
static tcc_status create(const tcc_instance_options *options, tcc_instance **instance) {
  return tccCreate(programs(), options, instance);
}

static size_t workspaceBytes(int32_t threads) { return tccWorkspaceBytes(programs(), threads); }

static tcc_status reset(tcc_instance *instance) { return tccResetState(programs(), instance); }

static tcc_status copyState(tcc_instance *to, tcc_instance *from) {
  return tccCopyState(programs(), to, from);
}

// These four are not exported: the functions that the back end generates call them.
tcc_status tccRunArrays(tcc_instance *instance, int64_t batch, const void *const *inputs,
                        void *const *outputs, int64_t entry) {
  return tccRun(programs() + entry, instance, batch, inputs, outputs);
}

tcc_status tccRunArraysAt(tcc_instance *instance, const int64_t *extents, const void *const *inputs,
                          void *const *outputs, int64_t entry) {
  return tccRunAt(programs() + entry, instance, extents, inputs, outputs);
}

tcc_status tccShapesAt(tcc_instance *instance, const int64_t *extents, int64_t *const *inputs,
                       int64_t *const *outputs, int64_t entry) {
  return tccShapes(programs() + entry, instance, extents, inputs, outputs);
}

size_t tccWorkspaceBytesAt(int32_t threads, const int64_t *extents, int64_t entry) {
  return tccWorkspaceBytesFor(programs() + entry, threads, extents);
}

tcc_status model_create(const tcc_instance_options *options, tcc_instance **instance) {
  return create(options, instance);
}

void model_destroy(tcc_instance *instance) { tccDestroy(instance); }

const char *model_last_error(const tcc_instance *instance) { return tccLastError(instance); }

size_t model_workspace_bytes(int32_t threads) { return workspaceBytes(threads); }

tcc_status model_reset(tcc_instance *instance) { return reset(instance); }

tcc_status model_copy_state(tcc_instance *to, tcc_instance *from) { return copyState(to, from); }

const tcc_layer_counters *model_profile(const tcc_instance *instance) {
  return tccProfile(instance, 0);
}

void model_reset_profile(tcc_instance *instance) { tccResetProfile(instance); }

const tcc_model_descriptor *model_descriptor(void) {
  programs();
  return entries[0];
}

static void describe(const TccProgram *program, const tcc_training_descriptor *training) {
  int64_t entry = program->entry;
  const TccEntryFunctions *functions = &tccEntryFunctions[entry];
  const TccExtents *table = program->extents;
  if (table)
    descriptors[entry].extents = (tcc_extents_descriptor){
        &table->info, functions->runAt, functions->shapesAt, functions->workspaceBytesAt};
  if (program->state)
    descriptors[entry].state = (tcc_state_descriptor){
        program->state->bytes, program->capacity, table && table->lengthCount, reset, copyState};
  descriptors[entry].model = (tcc_model_descriptor){
      .abi_version = TCC_MODEL_ABI_VERSION,
      .size = sizeof(tcc_model_descriptor),
      .info = &program->info,
      .create = create,
      .run = functions->run,
      .destroy = tccDestroy,
      .last_error = tccLastError,
      .workspace_bytes = workspaceBytes,
      .threads = tccThreads,
      .profile = functions->profile,
      .reset_profile = tccResetProfile,
      .training = training,
      .extents = table ? &descriptors[entry].extents : NULL,
      .entry_name = program->entryName,
      .entry_count = tccEntryCount(program),
      .entries = entries,
      .state = program->state ? &descriptors[entry].state : NULL,
  };
  entries[entry] = &descriptors[entry].model;
}

static void choose(void) {
  int64_t variant = tccChooseProgram(tccPrograms, tccVariantCount);
  int64_t count = tccEntryCount(tccPrograms);
  chosen = &tccPrograms[variant * count];
  for (int64_t entry = 0; entry < count; ++entry)
    describe(chosen + entry, tccDescribeTraining(variant));
}
