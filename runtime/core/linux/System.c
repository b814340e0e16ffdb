#include "runtime/core/System.h"

#include "runtime/core/linux/Affinity.h"
#include "runtime/core/linux/Cgroup.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int64_t tccNowNs(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

const char *tccEnvironment(const char *name) { return getenv(name); }

int32_t tccUsableCpus(void) {
  TccCpuSet allowed;
  tccAllowedCpus(&allowed);
  int32_t cpus = tccCountCpus(&allowed);
  if (cpus <= 1)
    return 1;
  int32_t quota = tccCgroupCpus("/proc/self/cgroup", "/sys/fs/cgroup");
  return quota < cpus ? quota : cpus;
}

uint32_t tccProcessId(void) { return getpid(); }

static void *runThread(void *opaqueThread) {
  TccThread *thread = opaqueThread;
  thread->body(thread);
  return NULL;
}

bool tccStartThread(TccThread *thread) {
  // The host's signals are for its own threads, except those that report a fault.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  bool started = pthread_create(&thread->handle, NULL, runThread, thread) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);

  TccCpuSet allowed;
  if (started && tccAllowedCpus(&allowed))
    tccAllowCpus(thread->handle, &allowed);
  return started;
}

void tccJoinThread(TccThread *thread) { pthread_join(thread->handle, NULL); }

void tccYield(void) { sched_yield(); }

void tccSleepWhileEqual(TccSleepers *sleepers, void *word, uint32_t old) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, old, NULL, NULL, 0);
}

void tccWakeAll(TccSleepers *sleepers, void *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void tccLock(void) { pthread_mutex_lock(&mutex); }

void tccUnlock(void) { pthread_mutex_unlock(&mutex); }

void tccInitializeOnce(void (*initialize)(void)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize);
}

void *tccAllocateAligned(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }

void tccFreeAligned(void *memory) { free(memory); }

char *tccMapPages(size_t bytes) {
  char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

void tccUnmapPages(char *start, size_t bytes) { munmap(start, bytes); }

void tccAdvisePageSize(char *start, size_t bytes, bool huge) {
  madvise(start, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

// The system refuses to drop pages that the program has locked.
bool tccDropPages(char *start, size_t bytes) { return madvise(start, bytes, MADV_DONTNEED) == 0; }
