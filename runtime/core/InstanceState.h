// The inside of an instance, shared by its creation and its execution.
#pragma once

#include "runtime/core/Extents.h"
#include "runtime/core/Instance.h"
#include "runtime/core/Pool.h"
#include "runtime/core/Workspace.h"

#include <stdatomic.h>
#include <stdbool.h>

struct tcc_instance {
  const TccProgram *program;
  TccPool *pool;
  int32_t threads;
  TccWorkspace workspace;
  bool holdsWeightsFile;
  /// Indexed by `TccArgument::base`.
  char **bases;
  /// Those of the current step.
  void **arguments;
  /// See `TccExtents`. They are kept for the next call, if the model took the extents.
  int64_t *values;
  bool hasValues;
  /// The text of the last message that names extents.
  char *refusal;
  /// One per layer, or null without a profile.
  tcc_layer_counters *counters;
  /// In a training step: which steps the current call runs, and whether backward may follow.
  bool *selected;
  bool hasRunForward;
  _Atomic bool running;
  const char *_Atomic error;
};

/// Evaluates extents without an instance. Unless it fails, the caller frees the values.
tcc_status tccNewValues(const TccExtents *table, const int64_t *extents, int64_t **values);

/// Makes room for the workspace and the scratch memory, or returns false and changes nothing.
bool tccPlaceMemory(tcc_instance *instance, int64_t workspaceBytes, int64_t scratchBytes);

/// Takes the instance for one call of `program`, which `tccEndCall` ends unless this fails.
tcc_status tccBeginCall(const TccProgram *program, tcc_instance *instance);
/// Returns `status`, and records `failure`, unless that is null.
tcc_status tccEndCall(tcc_instance *instance, tcc_status status, const char *failure);

/// Runs the plan's steps, or those that `selected` marks. Returns the message of a check that
/// failed, or null.
const char *tccRunPlan(tcc_instance *instance, const TccPlan *plan, const bool *selected);
