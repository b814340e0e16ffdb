// Only kernel32 and the C library are used, which every linker includes unasked.
#include "runtime/core/System.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <windows.h>

int64_t tccNowNs(void) {
  const int64_t second = 1000000000;
  LARGE_INTEGER ticks, rate;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks.QuadPart / rate.QuadPart * second +
         ticks.QuadPart % rate.QuadPart * second / rate.QuadPart;
}

const char *tccEnvironment(const char *name) { return getenv(name); }

/// The mask covers one group of at most 64 processors, which is where new threads start.
int32_t tccUsableCpus(void) {
  DWORD_PTR allowed = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  if (allowed)
    return __builtin_popcountll(allowed);
  // The process has threads in several groups.
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return (int32_t)system.dwNumberOfProcessors;
}

uint32_t tccProcessId(void) { return GetCurrentProcessId(); }

static DWORD WINAPI runThread(void *opaqueThread) {
  TccThread *thread = opaqueThread;
  thread->body(thread);
  return 0;
}

static HMODULE thisModule(DWORD flags) {
  static const WCHAR inside[1];
  HMODULE module = NULL;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, inside, &module);
  return module;
}

/// No thread can be joined while its library is being unloaded, so each keeps the library loaded.
bool tccStartThread(TccThread *thread) {
  thread->handle = (uintptr_t)CreateThread(NULL, 0, runThread, thread, 0, NULL);
  if (thread->handle)
    thisModule(0);
  return thread->handle;
}

void tccJoinThread(TccThread *thread) {
  WaitForSingleObject((HANDLE)thread->handle, INFINITE);
  CloseHandle((HANDLE)thread->handle);
  FreeLibrary(thisModule(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT));
}

void tccYield(void) { SwitchToThread(); }

// WaitOnAddress would do this, but programs would have to link a further library for it.
void tccSleepWhileEqual(TccSleepers *sleepers, void *word, uint32_t old) {
  SRWLOCK *lock = (SRWLOCK *)&sleepers->lock;
  AcquireSRWLockExclusive(lock);
  if (atomic_load((_Atomic uint32_t *)word) == old)
    SleepConditionVariableSRW((CONDITION_VARIABLE *)&sleepers->condition, lock, INFINITE, 0);
  ReleaseSRWLockExclusive(lock);
}

void tccWakeAll(TccSleepers *sleepers, void *word) {
  // Once the lock is free, whoever saw the old value is asleep.
  AcquireSRWLockExclusive((SRWLOCK *)&sleepers->lock);
  ReleaseSRWLockExclusive((SRWLOCK *)&sleepers->lock);
  WakeAllConditionVariable((CONDITION_VARIABLE *)&sleepers->condition);
}

static SRWLOCK mutex = SRWLOCK_INIT;

void tccLock(void) { AcquireSRWLockExclusive(&mutex); }

void tccUnlock(void) { ReleaseSRWLockExclusive(&mutex); }

void tccInitializeOnce(void (*initialize)(void)) {
  static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  BOOL isFirst = FALSE;
  if (InitOnceBeginInitialize(&once, 0, &isFirst, NULL) && isFirst) {
    initialize();
    InitOnceComplete(&once, 0, NULL);
  }
}

void *tccAllocateAligned(size_t alignment, size_t bytes) {
  return _aligned_malloc(bytes, alignment);
}

void tccFreeAligned(void *memory) { _aligned_free(memory); }

char *tccMapPages(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void tccUnmapPages(char *start, size_t bytes) { VirtualFree(start, 0, MEM_RELEASE); }

// Large pages need a privilege that programs rarely have.
void tccAdvisePageSize(char *start, size_t bytes, bool huge) {}

// Pages that were given back might not be granted again.
bool tccDropPages(char *start, size_t bytes) { return false; }
