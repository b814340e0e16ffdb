#include "runtime/core/Checksum.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>
#include <set>

namespace {

uint64_t checksumOf(const std::string &bytes, size_t piece = SIZE_MAX) {
  TccChecksum checksum = {};
  for (std::string_view rest = bytes; !rest.empty();) {
    size_t count = std::min(piece, rest.size());
    tccChecksumAdd(&checksum, rest.data(), count);
    rest.remove_prefix(count);
  }
  return tccChecksumValue(&checksum);
}

TEST(Checksum, DoesNotDependOnHowTheBytesArrive) {
  std::string bytes(640, 0);
  std::ranges::generate(bytes, [random = std::mt19937(1)]() mutable { return random(); });
  for (size_t piece = 1; piece < 200; ++piece)
    EXPECT_EQ(checksumOf(bytes, piece), checksumOf(bytes)) << piece;
}

TEST(Checksum, NoticesWhereOneOrTwoSignsChanged) {
  std::set<uint64_t> values;
  size_t count = 0;
  for (size_t first = 3; first < 1024; first += 4) {
    for (size_t second = first; second < 1024; second += 4, ++count) {
      std::string bytes(1024, 0);
      bytes[first] = bytes[second] = '\x80';
      values.insert(checksumOf(bytes));
    }
  }
  EXPECT_EQ(values.size(), count);
}

} // namespace
