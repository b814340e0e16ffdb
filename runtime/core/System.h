// All that the core asks of an operating system, beyond malloc and <string.h>. The folders linux,
// windows and wasm each hold one implementation.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// A monotonic clock.
int64_t tccNowNs(void);

/// Null if the variable is not set.
const char *tccEnvironment(const char *name);

/// How many CPUs the process may keep busy.
int32_t tccUsableCpus(void);

/// Never zero. It changes in the child of a `fork`.
uint32_t tccProcessId(void);

// Threads

typedef struct TccThread {
  void (*body)(struct TccThread *);
  uintptr_t handle;
} TccThread;

/// Calls the thread's `body` on a new thread, or returns false.
bool tccStartThread(TccThread *thread);
void tccJoinThread(TccThread *thread);
void tccYield(void);

/// The room that some systems need to put threads to sleep. It starts as zeros.
typedef struct TccSleepers {
  void *lock, *condition;
} TccSleepers;

/// Sleeps unless the 32 bits at `word` differ from `old`. It may return early.
void tccSleepWhileEqual(TccSleepers *sleepers, void *word, uint32_t old);
void tccWakeAll(TccSleepers *sleepers, void *word);

/// Each model has a core of its own, and that needs only one lock and one initialization.
void tccLock(void);
void tccUnlock(void);
void tccInitializeOnce(void (*initialize)(void));

// Memory. These return null when there is not enough.

/// `bytes` is a multiple of `alignment`.
void *tccAllocateAligned(size_t alignment, size_t bytes);
void tccFreeAligned(void *memory);

/// Zeros, aligned to at least 64 bytes.
char *tccMapPages(size_t bytes);
void tccUnmapPages(char *start, size_t bytes);
void tccAdvisePageSize(char *start, size_t bytes, bool huge);
/// Makes the pages zeros without touching them, or returns false.
bool tccDropPages(char *start, size_t bytes);

// Files, which are only read.

typedef struct TccFile {
  intptr_t handle;
  uint64_t bytes;
  /// Equal for two openings of one file that has not changed in between.
  uint64_t identity[4];
} TccFile;

/// Both return false for anything but a regular file. Names are in UTF-8.
bool tccOpenFile(const char *path, TccFile *file);
/// Looks in the folder of the library or program that holds the characters of `name`.
bool tccOpenBesideCode(const char *name, TccFile *file);
void tccCloseFile(const TccFile *file);

bool tccReadStart(const TccFile *file, void *into, uint32_t bytes);
/// The mapping outlives the open file.
char *tccMapFile(const TccFile *file);
void tccUnmapFile(char *mapping, uint64_t bytes);
