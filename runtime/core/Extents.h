// Computes and checks what follows from the run-time extents of a call.
#pragma once

#include "runtime/core/Tables.h"

#include <stdbool.h>

/// Whether the program's steps and memory depend on extents. With a run-time batch they do not.
static inline bool tccIsOpen(const TccProgram *program) {
  return program->extents && !program->info.has_runtime_batch;
}

static inline int64_t tccFirstMeasured(const TccExtents *table) {
  return table->info.extent_count + table->lengthCount;
}

static inline int64_t tccValueCount(const TccExtents *table) {
  return tccFirstMeasured(table) + table->measuredCount + table->instructionCount;
}

/// Fills `values`. Without a `state`, the lengths are zero. Returns why the model cannot take the
/// extents, or null.
const char *tccEvaluateExtents(const TccExtents *table, const int64_t *extents, const char *state,
                               int64_t *values);

/// Runs the instructions alone, after a measured value has changed.
const char *tccUpdateValues(const TccExtents *table, int64_t *values);

/// Stores in the state the lengths that follow from a call with these values.
void tccAdvanceLengths(const TccExtents *table, const int64_t *values, char *state);

enum { TccRefusalBytes = 2048 };

/// Writes "the call has H = 2, but " and then `problem`.
void tccWriteRefusal(const TccExtents *table, const int64_t *values, const char *problem,
                     char text[TccRefusalBytes]);
