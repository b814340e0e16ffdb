#include "runtime/core/System.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Without O_NONBLOCK, a pipe would wait for its writer.
static int openPath(const char *path) { return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

static int openBeside(const char *neighbour, const char *name) {
  char path[PATH_MAX];
  const char *slash = neighbour ? strrchr(neighbour, '/') : NULL;
  if (!slash || snprintf(path, sizeof path, "%.*s/%s", (int)(slash - neighbour), neighbour, name) >=
                    (int)sizeof path)
    return -1;
  return openPath(path);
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

static bool adopt(int descriptor, TccFile *file) {
  if (descriptor < 0)
    return false;
  struct stat status;
  if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor);
    return false;
  }
  *file = (TccFile){descriptor,
                    status.st_size,
                    {status.st_dev, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
  return true;
}

bool tccOpenFile(const char *path, TccFile *file) { return adopt(openPath(path), file); }

bool tccOpenBesideCode(const char *name, TccFile *file) {
  int descriptor = openBesideMapping(name, name);
  // The loader knows the path that it was given, which may be a symbolic link.
  Dl_info loaded;
  if (descriptor < 0 && dladdr(name, &loaded))
    descriptor = openBeside(loaded.dli_fname, name);
  return adopt(descriptor, file);
}

void tccCloseFile(const TccFile *file) { close(file->handle); }

bool tccReadStart(const TccFile *file, void *into, uint32_t bytes) {
  return pread(file->handle, into, bytes, 0) == bytes;
}

char *tccMapFile(const TccFile *file) {
  char *mapping = mmap(NULL, file->bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file->handle, 0);
  return mapping == MAP_FAILED ? NULL : mapping;
}

void tccUnmapFile(char *mapping, uint64_t bytes) { munmap(mapping, bytes); }
