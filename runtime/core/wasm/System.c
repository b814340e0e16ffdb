// WebAssembly has one thread, no clock and no files. The module imports nothing: its JavaScript
// side calls the exports here to hand it arrays, options and separate weights.
#include "runtime/core/System.h"

#include "tcc/model.h"

#include <stdlib.h>
#include <string.h>

enum { Alignment = 64 };

int64_t tccNowNs(void) { return 0; }
const char *tccEnvironment(const char *name) { return NULL; }
int32_t tccUsableCpus(void) { return 1; }
uint32_t tccProcessId(void) { return 1; }

bool tccStartThread(TccThread *thread) { return false; }
void tccJoinThread(TccThread *thread) {}
void tccYield(void) {}
void tccSleepWhileEqual(TccSleepers *sleepers, void *word, uint32_t old) {}
void tccWakeAll(TccSleepers *sleepers, void *word) {}
void tccLock(void) {}
void tccUnlock(void) {}

void tccInitializeOnce(void (*initialize)(void)) {
  static bool isDone;
  if (!isDone)
    initialize();
  isDone = true;
}

__attribute__((export_name("tcc.allocate"))) void *tccAllocateAligned(size_t alignment,
                                                                      size_t bytes) {
  return aligned_alloc(alignment, bytes);
}

__attribute__((export_name("tcc.free"))) void tccFreeAligned(void *memory) { free(memory); }

char *tccMapPages(size_t bytes) {
  char *start = aligned_alloc(Alignment, bytes);
  return start ? memset(start, 0, bytes) : NULL;
}

void tccUnmapPages(char *start, size_t bytes) { free(start); }
void tccAdvisePageSize(char *start, size_t bytes, bool huge) {}
bool tccDropPages(char *start, size_t bytes) { return false; }

__attribute__((export_name("tcc.options"))) const tcc_instance_options *
tccOptions(uint64_t seed, int64_t maxIterations) {
  static tcc_instance_options options = {sizeof options};
  options.seed = seed;
  options.max_iterations = maxIterations;
  return &options;
}

/// Of Entry.c. A model's own function would give only the outputs' shapes.
tcc_status tccShapesAt(tcc_instance *instance, const int64_t *extents, int64_t *const *inputs,
                       int64_t *const *outputs, int64_t entry);

__attribute__((export_name("tcc.shapes"))) tcc_status tccAllShapes(tcc_instance *instance,
                                                                   const int64_t *extents,
                                                                   int64_t *const *inputs,
                                                                   int64_t *const *outputs,
                                                                   int64_t entry) {
  return tccShapesAt(instance, extents, inputs, outputs, entry);
}

static TccFile weights;

/// The content stays in memory for good.
__attribute__((export_name("tcc.setWeightsFile"))) void tccSetWeightsFile(char *content,
                                                                          size_t bytes) {
  weights = (TccFile){(intptr_t)content, bytes};
}

bool tccOpenFile(const char *path, TccFile *file) { return false; }

bool tccOpenBesideCode(const char *name, TccFile *file) {
  *file = weights;
  return weights.handle;
}

void tccCloseFile(const TccFile *file) {}

bool tccReadStart(const TccFile *file, void *into, uint32_t bytes) {
  return bytes <= file->bytes && memcpy(into, tccMapFile(file), bytes);
}

char *tccMapFile(const TccFile *file) { return (char *)file->handle; }
void tccUnmapFile(char *mapping, uint64_t bytes) {}
