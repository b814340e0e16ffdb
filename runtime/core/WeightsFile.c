#include "runtime/core/WeightsFile.h"

#include "runtime/core/Instance.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/// Each model has a core of its own, and so one file.
static struct {
  pthread_mutex_t mutex;
  int64_t users;
  char *mapping;
  struct stat status;
} shared = {PTHREAD_MUTEX_INITIALIZER};

// Without O_NONBLOCK, a pipe would wait for its writer.
static int openFile(const char *path) { return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

static int openBeside(const char *neighbour, const char *name) {
  char path[PATH_MAX];
  const char *slash = neighbour ? strrchr(neighbour, '/') : NULL;
  if (!slash || snprintf(path, sizeof path, "%.*s/%s", (int)(slash - neighbour), neighbour, name) >=
                    (int)sizeof path)
    return -1;
  return openFile(path);
}

/// Reads a number and the character after it. Not strtoul; see `tccParseDigits`.
static uintptr_t parseHex(const char **text) {
  uintptr_t value = 0;
  for (char c; (c = *(*text)++) >= '0';)
    value = value * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
  return value;
}

/// The kernel knows a file's real path, even in a static program or after a change of folder.
static int openBesideMapping(const void *address, const char *name) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps)
    return -1;
  int descriptor = -1;
  char *line = NULL;
  size_t capacity = 0;
  // Each line is START-END, some numbers, and the path.
  while (getline(&line, &capacity, maps) > 0) {
    const char *cursor = line;
    uintptr_t start = parseHex(&cursor), end = parseHex(&cursor);
    if (start <= (uintptr_t)address && (uintptr_t)address < end) {
      descriptor = openBeside(strchr(line, '/'), name);
      break;
    }
  }
  free(line);
  fclose(maps);
  return descriptor;
}

/// The loader knows the path that it was given, which may be a symbolic link.
static int openBesideCode(const char *name) {
  int descriptor = openBesideMapping(name, name);
  Dl_info loaded;
  return descriptor < 0 && dladdr(name, &loaded) ? openBeside(loaded.dli_fname, name) : descriptor;
}

static tcc_status checkHeader(const TccWeightsFile *file, int descriptor, uint64_t size) {
  TccWeightsHeader expected = {TCC_WEIGHTS_MAGIC, TccWeightsVersion, file->bytes, file->checksum};
  TccWeightsHeader found;
  if (pread(descriptor, &found, sizeof found, 0) != sizeof found)
    return tccFail(NULL, TCC_ERROR_FILE, file->damaged);
  if (memcmp(found.magic, expected.magic, sizeof found.magic) == 0 &&
      found.version != expected.version)
    return tccFail(NULL, TCC_ERROR_VERSION, file->otherVersion);
  if (memcmp(&found, &expected, sizeof found) != 0)
    return tccFail(NULL, TCC_ERROR_FILE, file->wrong);
  return size == sizeof found + file->bytes ? TCC_OK : tccFail(NULL, TCC_ERROR_FILE, file->damaged);
}

static bool isShared(const struct stat *status) {
  return shared.users && status->st_dev == shared.status.st_dev &&
         status->st_ino == shared.status.st_ino &&
         memcmp(&status->st_ctim, &shared.status.st_ctim, sizeof status->st_ctim) == 0;
}

/// Checks an open file, which becomes the shared one if there is none yet.
static tcc_status mapAndCheck(const TccWeightsFile *file, int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
    return tccFail(NULL, TCC_ERROR_FILE, file->missing);
  if (isShared(&status))
    return TCC_OK;
  tcc_status problem = checkHeader(file, descriptor, status.st_size);
  if (problem)
    return problem;
  char *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
  if (mapping == MAP_FAILED)
    return tccFail(NULL, TCC_ERROR_OUT_OF_MEMORY, "the weights file cannot be mapped into memory");

  TccChecksum checksum = {0};
  tccChecksumAdd(&checksum, mapping + sizeof(TccWeightsHeader), file->bytes);
  bool whole = tccChecksumValue(&checksum) == file->checksum;
  if (whole && !shared.users) {
    shared.mapping = mapping;
    shared.status = status;
  } else {
    munmap(mapping, status.st_size);
  }
  return whole ? TCC_OK : tccFail(NULL, TCC_ERROR_FILE, file->damaged);
}

static tcc_status load(const TccWeightsFile *file, const char *path) {
  // The file may be gone or replaced by now, with the library.
  if (shared.users && !path)
    return TCC_OK;
  int descriptor = path ? openFile(path) : openBesideCode(file->name);
  if (descriptor < 0)
    return tccFail(NULL, TCC_ERROR_FILE, file->missing);
  tcc_status status = mapAndCheck(file, descriptor);
  close(descriptor);
  return status;
}

tcc_status tccAcquireWeights(const TccWeightsFile *file, const char *path, const void **weights) {
  pthread_mutex_lock(&shared.mutex);
  tcc_status status = load(file, path);
  if (!status) {
    ++shared.users;
    *weights = shared.mapping + sizeof(TccWeightsHeader);
  }
  pthread_mutex_unlock(&shared.mutex);
  return status;
}

void tccReleaseWeights(void) {
  pthread_mutex_lock(&shared.mutex);
  if (--shared.users == 0)
    munmap(shared.mapping, shared.status.st_size);
  pthread_mutex_unlock(&shared.mutex);
}
