#include "runtime/core/Pool.h"

#include "runtime/core/Cpu.h"
#include "runtime/core/Shares.h"
#include "runtime/core/Signal.h"

#include <string.h>

typedef struct Worker {
  TccThread thread;
  TccPool *pool;
} Worker;

struct TccPool {
  /// Changes with each wave, whose jobs share its cache lines.
  _Alignas(TccApart) TccSignal wave;
  TccJob jobs[TccMostJobs];
  _Atomic bool stopping;

  _Alignas(TccApart) TccSignal unfinishedTasks;

  _Alignas(TccApart) int32_t workerCount;
  bool spin;
  char *scratch;
  int64_t scratchBytes;
  TccShares *shares;
  tcc_instance_options options;

  /// Guarded by `registryOwner`. Workers 1 to `threadCount` are threads of `process`.
  int32_t threadCount;
  _Atomic uint32_t process;
  TccPool *next;

  Worker workers[];
};

/// The pools that have threads, so that they can be stopped before the code is unloaded.
static TccPool *registry;
static _Atomic uint32_t registryOwner;

/// The lock holds a process ID, so that a child can take over one that was held during `fork`.
static void lockRegistry(void) {
  uint32_t self = tccProcessId();
  while (atomic_exchange(&registryOwner, self) == self)
    tccYield();
}

static void unlockRegistry(void) { atomic_store(&registryOwner, 0); }

/// Runs tasks until none is left to take. A worker may arrive any number of waves late: it reads a
/// job only while it holds a task, and until that is reported the wave cannot change.
static void work(void *opaquePool, int32_t self) {
  TccPool *pool = opaquePool;
  uint32_t floatMode = tccEnterFloatMode(), finished = 0;
  for (TccClaim claim = {0}; tccSharesClaim(pool->shares, self, &claim); finished += claim.count) {
    TccJob job = pool->jobs[claim.job];
    char *scratch = pool->scratch + self * pool->scratchBytes;
    for (uint32_t task = claim.first; task < claim.first + claim.count; ++task)
      job.kernel(job.arguments, task, scratch);
  }
  tccLeaveFloatMode(floatMode);
  if (finished && atomic_fetch_sub(&pool->unfinishedTasks.value, finished) == finished)
    tccSignalWake(&pool->unfinishedTasks);
}

static void serve(TccThread *thread) {
  Worker *worker = (Worker *)thread;
  TccPool *pool = worker->pool;
  uint32_t wave = atomic_load(&pool->wave.value);
  while (!atomic_load(&pool->stopping)) {
    work(pool, (int32_t)(worker - pool->workers));
    wave = tccSignalAwaitChange(&pool->wave, wave, pool->spin);
  }
}

/// If the system refuses a thread, the others take its share.
static void startThreads(TccPool *pool) {
  pool->process = tccProcessId();
  pool->wave.sleeperCount = 0;
  for (pool->threadCount = 0; pool->threadCount + 1 < pool->workerCount; ++pool->threadCount)
    if (!tccStartThread(&pool->workers[pool->threadCount + 1].thread))
      break;
}

static void stopThreads(TccPool *pool) {
  atomic_store(&pool->stopping, true);
  if (pool->process != tccProcessId())
    return;
  atomic_fetch_add(&pool->wave.value, 1);
  tccSignalWake(&pool->wave);
  for (; pool->threadCount > 0; --pool->threadCount)
    tccJoinThread(&pool->workers[pool->threadCount].thread);
}

#ifdef __linux__
/// Runs at `dlclose` and at exit. A call that is under way finishes on its own thread.
__attribute__((destructor)) static void stopAllThreads(void) {
  lockRegistry();
  for (TccPool *pool = registry; pool; pool = pool->next)
    stopThreads(pool);
  unlockRegistry();
}
#endif

static bool ownsThreads(const TccPool *pool) {
  return pool->workerCount > 1 && !pool->options.parallel_for && !pool->options.observe_task;
}

TccPool *tccPoolCreate(int32_t workers, const tcc_instance_options *options) {
  size_t bytes = sizeof(TccPool) + (workers * sizeof(Worker) / TccApart + 1) * TccApart;
  TccPool *pool = tccAllocateAligned(TccApart, bytes);
  TccShares *shares = tccSharesCreate(workers);
  if (!pool || !shares) {
    tccFreeAligned(pool);
    tccFreeAligned(shares);
    return NULL;
  }
  memset(pool, 0, bytes);
  pool->workerCount = workers;
  pool->shares = shares;
  pool->options = *options;
  if (!ownsThreads(pool))
    return pool;

  // With more threads than CPUs, one that spins only keeps another from working.
  pool->spin = workers <= tccUsableCpus();
  for (int32_t i = 0; i < workers; ++i)
    pool->workers[i] = (Worker){{serve}, pool};
  lockRegistry();
  startThreads(pool);
  pool->next = registry;
  registry = pool;
  unlockRegistry();
  return pool;
}

void tccPoolDestroy(TccPool *pool) {
  if (pool && ownsThreads(pool)) {
    lockRegistry();
    stopThreads(pool);
    TccPool **link = &registry;
    while (*link != pool)
      link = &(*link)->next;
    *link = pool->next;
    unlockRegistry();
  }
  if (pool)
    tccFreeAligned(pool->shares);
  tccFreeAligned(pool);
}

void tccPoolSetScratch(TccPool *pool, char *scratch, int64_t scratchBytes) {
  pool->scratch = scratch;
  pool->scratchBytes = scratchBytes;
}

void tccPoolAdopt(TccPool *pool) {
  if (!ownsThreads(pool) || pool->process == tccProcessId())
    return;
  lockRegistry();
  pool->spin = pool->workerCount <= tccUsableCpus();
  startThreads(pool);
  unlockRegistry();
}

static void runObserved(TccPool *pool, const TccJob *jobs, int32_t count) {
  for (int32_t i = 0, number = 0; i < count; number += jobs[i++].tasks > 0) {
    for (int64_t task = 0; task < jobs[i].tasks; ++task) {
      int64_t start = tccNowNs();
      jobs[i].kernel(jobs[i].arguments, task, pool->scratch);
      pool->options.observe_task(pool->options.observe_task_context, number, task,
                                 tccNowNs() - start);
    }
  }
}

void tccPoolRun(TccPool *pool, const TccJob *jobs, int32_t count) {
  if (pool->options.observe_task) {
    runObserved(pool, jobs, count);
    return;
  }
  int64_t tasks[TccMostJobs], total = 0;
  for (int32_t i = 0; i < count; ++i) {
    tasks[i] = jobs[i].tasks > 0 ? jobs[i].tasks : 0;
    total += tasks[i];
  }
  if (total <= 1 || pool->workerCount == 1) {
    for (int32_t i = 0; i < count; ++i)
      for (int64_t task = 0; task < tasks[i]; ++task)
        jobs[i].kernel(jobs[i].arguments, task, pool->scratch);
    return;
  }

  memcpy(pool->jobs, jobs, count * sizeof *jobs);
  atomic_store_explicit(&pool->unfinishedTasks.value, (uint32_t)total, memory_order_relaxed);
  int32_t busy = tccSharesDeal(pool->shares, tasks, count);
  if (pool->options.parallel_for) {
    pool->options.parallel_for(pool->options.parallel_for_context, busy, work, pool);
  } else {
    atomic_fetch_add(&pool->wave.value, 1);
    tccSignalWake(&pool->wave);
  }
  work(pool, 0);
  for (uint32_t left = atomic_load(&pool->unfinishedTasks.value); left;)
    left = tccSignalAwaitChange(&pool->unfinishedTasks, left, pool->spin);
}
