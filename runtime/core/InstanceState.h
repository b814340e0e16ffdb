// The inside of an instance, shared by its creation and its execution.
#pragma once

#include "runtime/core/Extents.h"
#include "runtime/core/Instance.h"
#include "runtime/core/Pool.h"
#include "runtime/core/Workspace.h"

#include <stdatomic.h>
#include <stdbool.h>

/// What an instance holds for each entry point.
typedef struct TccEntry {
  /// See `TccExtents`. They are kept for the next call, if the model took the extents.
  int64_t *values;
  bool hasValues;
  /// One per layer, or null without a profile.
  tcc_layer_counters *counters;
} TccEntry;

/// The bytes of one array of a call.
typedef struct TccSpan {
  uintptr_t start, end;
  bool isWritten;
} TccSpan;

struct tcc_instance {
  /// The row of entry points.
  const TccProgram *programs;
  TccEntry *entries;
  /// Those of the current call.
  const TccProgram *program;
  TccEntry *entry;
  TccPool *pool;
  int32_t threads;
  TccWorkspace workspace;
  bool holdsWeightsFile;
  /// Indexed by `TccArgument::base`.
  char **bases;
  /// Those of the current wave's steps.
  void **arguments;
  /// One for each port: room to sort the arrays, and the memory of the outputs that it holds.
  TccSpan *spans;
  TccWorkspace *results;
  int64_t portCount;
  /// The value of `tcc.seed`.
  uint64_t draw;
  int64_t maxIterations, iterations;
  /// Why the current call has failed, if its plan has.
  tcc_status failure;
  /// The text of the last message that names extents.
  char *refusal;
  /// In a training step: which steps the current call runs, and whether backward may follow.
  bool *selected;
  bool hasRunForward;
  _Atomic bool running;
  const char *_Atomic error;
};

/// Evaluates extents without an instance. Unless it fails, the caller frees the values.
tcc_status tccNewValues(const TccExtents *table, const int64_t *extents, int64_t **values);

/// Makes room for the workspace and the scratch memory, or returns false and changes nothing. The
/// first `keptBytes` of the workspace stay.
bool tccPlaceMemory(tcc_instance *instance, int64_t workspaceBytes, int64_t scratchBytes,
                    int64_t keptBytes);

/// Does a `TccStepMeasure`. Returns why it cannot, or null.
const char *tccMeasure(tcc_instance *instance, const TccStep *step, int64_t value);
/// Tells the caller of the outputs that the instance holds.
void tccReportResults(tcc_instance *instance, void *const *outputs);

/// Whether a span that is written overlaps another. It reorders them.
bool tccFindOverlap(TccSpan *spans, int64_t count);

/// Gives an instance that has its weights the initial state, if the model keeps any.
bool tccCreateState(tcc_instance *instance);
void tccReleaseState(tcc_instance *instance);

/// Takes the instance for one call of `program`, which `tccEndCall` ends unless this fails.
tcc_status tccBeginCall(const TccProgram *program, tcc_instance *instance);
/// Takes the extents of the call, if it has any, and makes room for it. If this fails, the call has
/// ended.
tcc_status tccSizeCall(tcc_instance *instance, const int64_t *extents);
/// Returns `status`, and records `failure`, unless that is null.
tcc_status tccEndCall(tcc_instance *instance, tcc_status status, const char *failure);

/// Runs the plan's steps, or those that `selected` marks. Returns the message of a check that
/// failed, or null.
const char *tccRunPlan(tcc_instance *instance, const TccPlan *plan, const bool *selected);
