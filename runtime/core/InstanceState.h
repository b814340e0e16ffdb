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
  /// Indexed by `TccArgument::base`.
  char **bases;
  /// Those of the current step.
  void **arguments;
  /// One per layer, or null without a profile.
  tcc_layer_counters *counters;
  _Atomic bool running;
  const char *_Atomic error;
};
