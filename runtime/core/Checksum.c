#include "runtime/core/Checksum.h"

#include <string.h>

enum { Lanes = 8, BlockBytes = 64 };

/// One-to-one in each argument. It moves the state even for a zero word, so positions count too.
static uint64_t mix(uint64_t state, uint64_t word) {
  uint64_t product = ((state ^ word) + 1) * UINT64_C(0x9e3779b97f4a7c15);
  return product ^ product >> 29;
}

static void addBlocks(TccChecksum *checksum, const unsigned char *bytes, size_t blocks) {
  uint64_t lanes[Lanes];
  memcpy(lanes, checksum->lanes, sizeof lanes);
  for (; blocks > 0; --blocks) {
    for (int i = 0; i < Lanes; ++i, bytes += sizeof(uint64_t)) {
      uint64_t word;
      memcpy(&word, bytes, sizeof word);
      lanes[i] = mix(lanes[i], word);
    }
  }
  memcpy(checksum->lanes, lanes, sizeof lanes);
}

void tccChecksumAdd(TccChecksum *checksum, const void *bytes, size_t count) {
  for (const unsigned char *next = bytes; count > 0;) {
    size_t taken = count / BlockBytes * BlockBytes;
    if (taken && !checksum->pendingBytes) {
      addBlocks(checksum, next, taken / BlockBytes);
    } else {
      size_t room = BlockBytes - checksum->pendingBytes;
      taken = count < room ? count : room;
      memcpy(checksum->pending + checksum->pendingBytes, next, taken);
      checksum->pendingBytes = (checksum->pendingBytes + taken) % BlockBytes;
      addBlocks(checksum, checksum->pending, taken == room);
    }
    next += taken;
    count -= taken;
  }
}

uint64_t tccChecksumValue(const TccChecksum *checksum) {
  uint64_t value = 0;
  for (int i = 0; i < Lanes; ++i)
    value = mix(value, checksum->lanes[i]);
  return value;
}
