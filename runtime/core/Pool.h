// Runs the tasks of a few independent kernels on several threads.
//
// The caller is worker 0. It waits only for tasks that were taken, never for a worker that is
// asleep or descheduled.
#pragma once

#include "runtime/core/Tables.h"

typedef struct TccPool TccPool;

typedef struct TccJob {
  TccKernel kernel;
  void *const *arguments;
  /// Zero or less for none.
  int64_t tasks;
} TccJob;

/// It follows the options' `parallel_for` or `observe_task`, and then starts no threads. Returns
/// null when out of memory.
TccPool *tccPoolCreate(int32_t workers, const tcc_instance_options *options);
void tccPoolDestroy(TccPool *pool);

/// From the next wave on, worker `i` gets the scratch at `scratch + i * scratchBytes`.
void tccPoolSetScratch(TccPool *pool, char *scratch, int64_t scratchBytes);

/// Threads do not survive `fork`: this starts new ones if the process has changed.
void tccPoolAdopt(TccPool *pool);

/// Runs a wave of up to `TccMostJobs`, whose tasks together fit in 32 bits, and returns when all
/// have finished.
void tccPoolRun(TccPool *pool, const TccJob *jobs, int32_t count);
