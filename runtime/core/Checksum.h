// Tells damaged weights from whole ones, as fast as memory delivers them. A change within any one
// word of eight bytes always changes the value.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Starts as zeros.
typedef struct TccChecksum {
  uint64_t lanes[8];
  /// Bytes that wait for their block of 64 to fill.
  unsigned char pending[64];
  size_t pendingBytes;
} TccChecksum;

void tccChecksumAdd(TccChecksum *checksum, const void *bytes, size_t count);

/// The bytes added must come to a multiple of 64.
uint64_t tccChecksumValue(const TccChecksum *checksum);

#ifdef __cplusplus
}
#endif
