// Weights in a file of their own: this header, little-endian, and then the weights as a library
// would hold them.
#pragma once

#include "runtime/core/Checksum.h"
#include "runtime/core/Tables.h"

#define TCC_WEIGHTS_MAGIC "TCCWGHT"

enum { TccWeightsVersion = 1 };

typedef struct TccWeightsHeader {
  char magic[8];
  uint64_t version;
  /// Both are of all that follows the header.
  uint64_t bytes;
  uint64_t checksum;
  uint64_t zeros[4];
} TccWeightsHeader;

/// Maps and checks the file at `path`, or if that is null beside this code. Until the last is
/// released, all instances share the first one's mapping. A failure goes to `tccLastError(NULL)`.
tcc_status tccAcquireWeights(const TccWeightsFile *file, const char *path, const void **weights);
void tccReleaseWeights(void);
