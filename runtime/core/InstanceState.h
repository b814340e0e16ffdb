// The inside of an instance, shared by its creation and its execution.
#pragma once

#include "runtime/core/Instance.h"
#include "runtime/core/Pool.h"

#include <stdatomic.h>
#include <stdbool.h>

struct tcc_instance {
  const TccProgram *program;
  TccPool *pool;
  int32_t threads;
  /// Holds the workspace, unless the caller supplied that.
  void *mapping;
  size_t mappingBytes;
  bool holdsWeightsFile;
  /// Indexed by `TccArgument::base`.
  char **bases;
  /// Those of the current step.
  void **arguments;
  /// One per layer, or null without a profile.
  tcc_layer_counters *counters;
  /// In a training step: which steps the current call runs, and whether backward may follow.
  bool *selected;
  bool hasRunForward;
  _Atomic bool running;
  const char *_Atomic error;
};

/// Takes the instance for one call of `program`, which `tccEndCall` ends unless this fails.
tcc_status tccBeginCall(const TccProgram *program, tcc_instance *instance);
/// Returns `status`, and records `failure`, unless that is null.
tcc_status tccEndCall(tcc_instance *instance, tcc_status status, const char *failure);

/// Runs the plan's steps, or those that `selected` marks. Returns the message of a check that
/// failed, or null.
const char *tccRunPlan(tcc_instance *instance, const TccPlan *plan, const bool *selected);
