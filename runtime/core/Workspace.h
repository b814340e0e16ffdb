// The memory of an instance: the workspace, and behind it each thread's scratch memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct TccWorkspace {
  char *start;
  size_t capacity;
  /// Null if the caller supplied the memory, or there is none yet.
  void *mapping;
  size_t mappingBytes;
} TccWorkspace;

/// With room to align any address, or SIZE_MAX if no memory could be that large.
size_t tccMemoryBytes(int64_t workspaceBytes, int64_t scratchBytes, int32_t threads);

static inline bool tccIsCallers(const TccWorkspace *workspace) {
  return workspace->start && !workspace->mapping;
}

/// Makes the capacity at least `bytes`, without keeping the content. After a failure, as when the
/// caller's memory is too small, the workspace is as it was.
/// The first `kept` bytes, from the aligned start, stay as they are.
bool tccReserve(TccWorkspace *workspace, size_t bytes, size_t kept);
char *tccAlignedStart(const TccWorkspace *workspace);
void tccReleaseWorkspace(const TccWorkspace *workspace);
