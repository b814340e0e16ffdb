#include "runtime/core/Workspace.h"

#include "runtime/core/System.h"

#include <string.h>

enum { Alignment = 64, Page = 4096, HugePage = 2 << 20 };

static size_t roundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

static char *alignUp(char *address, size_t unit) {
  return address + (roundUp((uintptr_t)address, unit) - (uintptr_t)address);
}

size_t tccMemoryBytes(int64_t workspaceBytes, int64_t scratchBytes, int32_t threads) {
  int64_t bytes;
  if (__builtin_mul_overflow(scratchBytes, threads, &bytes) ||
      __builtin_add_overflow(bytes, workspaceBytes, &bytes) ||
      (uint64_t)bytes > SIZE_MAX - (size_t)4 * HugePage)
    return SIZE_MAX;
  return (size_t)bytes + Alignment;
}

/// Huge pages save TLB misses, and keep the cache's sets evenly used from one run to the next.
bool tccReserve(TccWorkspace *workspace, size_t bytes, size_t kept) {
  if (bytes == SIZE_MAX)
    return false;
  if (bytes <= workspace->capacity)
    return true;
  if (tccIsCallers(workspace))
    return false;
  // Growing by a share keeps a loop from copying in each round.
  if (kept && bytes < SIZE_MAX / 2 && bytes < workspace->capacity + workspace->capacity / 4)
    bytes = workspace->capacity + workspace->capacity / 4;
  bool huge = bytes >= HugePage / 4;
  size_t capacity = roundUp(bytes, huge ? HugePage : Page);
  size_t mappingBytes = huge ? capacity + HugePage : capacity;
  char *mapping = tccMapPages(mappingBytes);
  if (!mapping)
    return false;
  TccWorkspace old = *workspace;
  *workspace =
      (TccWorkspace){huge ? alignUp(mapping, HugePage) : mapping, capacity, mapping, mappingBytes};
  if (huge)
    tccAdvisePageSize(workspace->start, capacity, true);
  if (kept)
    memcpy(workspace->start, tccAlignedStart(&old), kept);
  tccReleaseWorkspace(&old);
  return true;
}

char *tccAlignedStart(const TccWorkspace *workspace) {
  return alignUp(workspace->start, Alignment);
}

void tccReleaseWorkspace(const TccWorkspace *workspace) {
  if (workspace->mapping)
    tccUnmapPages(workspace->mapping, workspace->mappingBytes);
}
