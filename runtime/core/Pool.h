// Runs the tasks of one step on several threads.
//
// Each worker starts on its own contiguous share of the tasks, so that it meets the same rows in
// the next layer, and then takes from the far end of the others' shares. The caller is worker 0. A
// step waits only for tasks that were taken, never for a worker that is asleep or descheduled.
#pragma once

#include "runtime/core/Tables.h"

typedef struct TccPool TccPool;

/// With `parallelFor` the pool starts no threads. Returns null when out of memory.
TccPool *tccPoolCreate(int32_t workers, tcc_parallel_for parallelFor, void *parallelForContext);
void tccPoolDestroy(TccPool *pool);

/// From the next step on, worker `i` gets the scratch at `scratch + i * scratchBytes`.
void tccPoolSetScratch(TccPool *pool, char *scratch, int64_t scratchBytes);

/// Threads do not survive `fork`: this starts new ones if the process has changed.
void tccPoolAdopt(TccPool *pool);

/// Calls `kernel` for each of `tasks`, which fits in 32 bits, and returns when all have finished.
void tccPoolRun(TccPool *pool, TccKernel kernel, void *const *arguments, int64_t tasks);
