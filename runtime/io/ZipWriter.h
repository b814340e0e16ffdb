#pragma once

#include "runtime/io/TensorOutput.h"

namespace tcc {

/// Writes a zip archive whose entries start at multiples of 64 bytes, so that readers can map
/// them. libzip can neither align an entry nor compress it on several threads.
class ZipWriter {
public:
  explicit ZipWriter(TensorOutput &output) : output(output) {}

  /// Zip has only deflate, so gzip and zlib mean that too.
  void add(std::string name, Compression compression, std::string_view prefix,
           const ElementRange &elements = {});
  void finish();

private:
  struct Record {
    std::string name;
    bool compressed = false;
    uint64_t size = 0;
    uint32_t crc = 0;
    uint64_t storedSize = 0;
    uint64_t headerOffset = 0;
    uint64_t dataOffset = 0;

    /// Known before the data is written, with room for deflate to make it a little larger.
    bool hasLargeSizes() const { return size >= 0xf0000000; }
    std::string commonFields(size_t extraSize) const;
    std::string localHeader() const;
    std::string centralHeader() const;
  };

  TensorOutput &output;
  std::deque<Record> records;
};

} // namespace tcc
