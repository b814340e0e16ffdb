// Which worker runs which task. The pool and its simulation both follow these rules.
//
// Each worker starts on its own contiguous share of each job, so that it meets the same rows in the
// next layer, and then takes from the far end of the others' shares.
#pragma once

#include "runtime/core/Tables.h"

#include <stdbool.h>

typedef struct TccShares TccShares;

/// Some tasks of one job, and how many workers' shares have been found empty on the way to them.
typedef struct TccClaim {
  int32_t job;
  uint32_t first, count;
  int32_t visited;
} TccClaim;

/// Returns null when out of memory. `tccFreeAligned` releases it.
TccShares *tccSharesCreate(int32_t workers);

/// Shares out jobs of so many tasks, once the earlier ones are all claimed. Returns how many
/// workers, from the first on, have got any.
int32_t tccSharesDeal(TccShares *shares, const int64_t *tasks, int32_t jobs);

/// Moves a worker's claim, which starts as zeros, to its next tasks. Returns false if none is left.
bool tccSharesClaim(TccShares *shares, int32_t worker, TccClaim *claim);
