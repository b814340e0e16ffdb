#include "runtime/core/Pool.h"

#include "runtime/core/Affinity.h"
#include "runtime/core/Cpu.h"
#include "runtime/core/Signal.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// Two cache lines, because processors fetch them in pairs.
enum { Apart = 128 };

typedef struct Worker {
  /// The tasks left in this worker's share: the first in the low half, the end in the high half.
  _Alignas(Apart) _Atomic uint64_t share;
  TccPool *pool;
  pthread_t thread;
} Worker;

struct TccPool {
  /// Changes with each step. The step's own fields share its cache line.
  _Alignas(Apart) TccSignal step;
  TccKernel kernel;
  void *const *arguments;
  _Atomic bool stopping;

  _Alignas(Apart) TccSignal unfinishedTasks;

  _Alignas(Apart) int32_t workerCount;
  bool spin;
  char *scratch;
  int64_t scratchBytes;
  tcc_parallel_for parallelFor;
  void *parallelForContext;

  /// Guarded by `registryOwner`. Workers 1 to `threadCount` are threads of `process`.
  int32_t threadCount;
  _Atomic pid_t process;
  TccPool *next;

  Worker workers[];
};

/// The pools that have threads, so that they can be stopped before the code is unloaded.
static TccPool *registry;
static _Atomic pid_t registryOwner;

/// The lock holds a process ID, so that a child can take over one that was held during `fork`.
static void lockRegistry(void) {
  pid_t self = getpid();
  while (atomic_exchange(&registryOwner, self) == self)
    sched_yield();
}

static void unlockRegistry(void) { atomic_store(&registryOwner, 0); }

/// Takes a quarter of what is left of a share, from its front or its back.
static bool claim(Worker *owner, bool front, uint32_t *first, uint32_t *count) {
  uint64_t share = atomic_load_explicit(&owner->share, memory_order_relaxed);
  for (;;) {
    uint32_t begin = (uint32_t)share, end = (uint32_t)(share >> 32);
    if (begin >= end)
      return false;
    *count = end - begin < 4 ? 1 : (end - begin) / 4;
    *first = front ? begin : end - *count;
    uint64_t rest = front ? share + *count : share - ((uint64_t)*count << 32);
    if (atomic_compare_exchange_weak(&owner->share, &share, rest))
      return true;
  }
}

/// Runs tasks until none is left to take. A worker may arrive any number of steps late: it reads
/// the step only while it holds a task, and until that is reported the step cannot change.
static void work(void *opaquePool, int32_t self) {
  TccPool *pool = opaquePool;
  uint32_t floatMode = tccEnterFloatMode();
  uint32_t finished = 0, first, count;
  for (int32_t i = 0; i < pool->workerCount; ++i) {
    Worker *owner = &pool->workers[(self + i) % pool->workerCount];
    while (claim(owner, i == 0, &first, &count)) {
      char *scratch = pool->scratch + self * pool->scratchBytes;
      for (uint32_t task = first; task < first + count; ++task)
        pool->kernel(pool->arguments, task, scratch);
      finished += count;
    }
  }
  tccLeaveFloatMode(floatMode);
  if (finished && atomic_fetch_sub(&pool->unfinishedTasks.value, finished) == finished)
    tccSignalWake(&pool->unfinishedTasks);
}

static void *serve(void *opaqueWorker) {
  Worker *worker = opaqueWorker;
  TccPool *pool = worker->pool;
  uint32_t step = atomic_load(&pool->step.value);
  while (!atomic_load(&pool->stopping)) {
    work(pool, (int32_t)(worker - pool->workers));
    step = tccSignalAwaitChange(&pool->step, step, pool->spin);
  }
  return NULL;
}

/// If the system refuses a thread, the others take its share.
static void startThreads(TccPool *pool) {
  // The host's signals are for its own threads, except those that report a fault.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);

  TccCpuSet allowed;
  bool callerIsBound = tccAllowedCpus(&allowed);
  pool->process = getpid();
  pool->step.sleepers = 0;
  for (pool->threadCount = 0; pool->threadCount + 1 < pool->workerCount; ++pool->threadCount) {
    Worker *worker = &pool->workers[pool->threadCount + 1];
    if (pthread_create(&worker->thread, NULL, serve, worker) != 0)
      break;
    if (callerIsBound)
      tccAllowCpus(worker->thread, &allowed);
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void stopThreads(TccPool *pool) {
  atomic_store(&pool->stopping, true);
  if (pool->process != getpid())
    return;
  atomic_fetch_add(&pool->step.value, 1);
  tccSignalWake(&pool->step);
  for (; pool->threadCount > 0; --pool->threadCount)
    pthread_join(pool->workers[pool->threadCount].thread, NULL);
}

/// Runs at `dlclose` and at exit. A call that is under way finishes on its own thread.
__attribute__((destructor)) static void stopAllThreads(void) {
  lockRegistry();
  for (TccPool *pool = registry; pool; pool = pool->next)
    stopThreads(pool);
  unlockRegistry();
}

static bool ownsThreads(const TccPool *pool) { return pool->workerCount > 1 && !pool->parallelFor; }

TccPool *tccPoolCreate(int32_t workers, tcc_parallel_for parallelFor, void *parallelForContext) {
  size_t bytes = sizeof(TccPool) + workers * sizeof(Worker);
  TccPool *pool = aligned_alloc(Apart, bytes);
  if (!pool)
    return NULL;
  memset(pool, 0, bytes);
  pool->workerCount = workers;
  pool->parallelFor = parallelFor;
  pool->parallelForContext = parallelForContext;
  if (!ownsThreads(pool))
    return pool;

  // With more threads than CPUs, one that spins only keeps another from working.
  pool->spin = workers <= tccUsableCpus();
  for (int32_t i = 0; i < workers; ++i)
    pool->workers[i].pool = pool;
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
  free(pool);
}

void tccPoolSetScratch(TccPool *pool, char *scratch, int64_t scratchBytes) {
  pool->scratch = scratch;
  pool->scratchBytes = scratchBytes;
}

void tccPoolAdopt(TccPool *pool) {
  if (!ownsThreads(pool) || pool->process == getpid())
    return;
  lockRegistry();
  pool->spin = pool->workerCount <= tccUsableCpus();
  startThreads(pool);
  unlockRegistry();
}

void tccPoolRun(TccPool *pool, TccKernel kernel, void *const *arguments, int64_t tasks) {
  if (tasks <= 1 || pool->workerCount == 1) {
    for (int64_t task = 0; task < tasks; ++task)
      kernel(arguments, task, pool->scratch);
    return;
  }

  pool->kernel = kernel;
  pool->arguments = arguments;
  atomic_store_explicit(&pool->unfinishedTasks.value, (uint32_t)tasks, memory_order_relaxed);
  int32_t shares = tasks < pool->workerCount ? (int32_t)tasks : pool->workerCount;
  for (int32_t i = 0; i < shares; ++i) {
    uint64_t begin = tasks * i / shares, end = tasks * (i + 1) / shares;
    atomic_store_explicit(&pool->workers[i].share, end << 32 | begin, memory_order_release);
  }

  if (pool->parallelFor) {
    pool->parallelFor(pool->parallelForContext, shares, work, pool);
  } else {
    atomic_fetch_add(&pool->step.value, 1);
    tccSignalWake(&pool->step);
  }
  work(pool, 0);
  for (uint32_t left = atomic_load(&pool->unfinishedTasks.value); left;)
    left = tccSignalAwaitChange(&pool->unfinishedTasks, left, pool->spin);
}
