#include "runtime/core/WeightsFile.h"

#include "runtime/core/Instance.h"
#include "runtime/core/System.h"

#include <string.h>

/// Each model has a core of its own, and so one file. `tccLock` guards it.
static struct {
  int64_t users;
  char *mapping;
  TccFile file;
} shared;

static tcc_status checkHeader(const TccWeightsFile *wanted, const TccFile *file) {
  TccWeightsHeader expected = {TCC_WEIGHTS_MAGIC, TccWeightsVersion, wanted->bytes,
                               wanted->checksum};
  TccWeightsHeader found;
  if (!tccReadStart(file, &found, sizeof found))
    return tccFail(NULL, TCC_ERROR_FILE, wanted->damaged);
  if (memcmp(found.magic, expected.magic, sizeof found.magic) == 0 &&
      found.version != expected.version)
    return tccFail(NULL, TCC_ERROR_VERSION, wanted->otherVersion);
  if (memcmp(&found, &expected, sizeof found) != 0)
    return tccFail(NULL, TCC_ERROR_FILE, wanted->wrong);
  return file->bytes == sizeof found + wanted->bytes
             ? TCC_OK
             : tccFail(NULL, TCC_ERROR_FILE, wanted->damaged);
}

/// Checks an open file, which becomes the shared one if there is none yet.
static tcc_status mapAndCheck(const TccWeightsFile *wanted, const TccFile *file) {
  if (shared.users && memcmp(file->identity, shared.file.identity, sizeof file->identity) == 0)
    return TCC_OK;
  tcc_status problem = checkHeader(wanted, file);
  if (problem)
    return problem;
  char *mapping = tccMapFile(file);
  if (!mapping)
    return tccFail(NULL, TCC_ERROR_OUT_OF_MEMORY, "the weights file cannot be mapped into memory");
  TccChecksum checksum = {0};
  tccChecksumAdd(&checksum, mapping + sizeof(TccWeightsHeader), wanted->bytes);
  bool whole = tccChecksumValue(&checksum) == wanted->checksum;
  if (whole && !shared.users) {
    shared.mapping = mapping;
    shared.file = *file;
  } else {
    tccUnmapFile(mapping, file->bytes);
  }
  return whole ? TCC_OK : tccFail(NULL, TCC_ERROR_FILE, wanted->damaged);
}

static tcc_status load(const TccWeightsFile *wanted, const char *path) {
  // The file may be gone or replaced by now, with the library.
  if (shared.users && !path)
    return TCC_OK;
  TccFile file;
  if (!(path ? tccOpenFile(path, &file) : tccOpenBesideCode(wanted->name, &file)))
    return tccFail(NULL, TCC_ERROR_FILE, wanted->missing);
  tcc_status status = mapAndCheck(wanted, &file);
  tccCloseFile(&file);
  return status;
}

tcc_status tccAcquireWeights(const TccWeightsFile *file, const char *path, const void **weights) {
  tccLock();
  tcc_status status = load(file, path);
  if (!status) {
    ++shared.users;
    *weights = shared.mapping + sizeof(TccWeightsHeader);
  }
  tccUnlock();
  return status;
}

void tccReleaseWeights(void) {
  tccLock();
  if (--shared.users == 0)
    tccUnmapFile(shared.mapping, shared.file.bytes);
  tccUnlock();
}
