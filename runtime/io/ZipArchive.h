#pragma once

#include "runtime/support/InputFile.h"
#include "runtime/support/Limits.h"

#include <vector>

namespace tcc {

/// A zip archive, readable from any thread. Copies are cheap. Failures throw FileError.
///
/// A CRC is checked unless it is 0, which is what PyTorch writes when CRCs are switched off.
class ZipArchive {
public:
  struct Entry {
    std::string name;
    uint64_t size = 0;
    uint64_t storedSize = 0;
    uint64_t index = 0;
    uint32_t crc = 0;
    bool compressed = false;
  };

  explicit ZipArchive(InputFile file);

  /// The same archive seen from the folder that holds PyTorch's records, whatever its name:
  /// "resnet18/data.pkl" becomes "data.pkl".
  ZipArchive torchRoot() const;

  /// The name that an entry has, or would have, in the whole archive.
  std::string fullName(std::string_view name) const { return folder + std::string(name); }

  const InputFile &file() const;

  /// The files, in the archive's order.
  std::vector<std::string> names() const;
  const Entry *find(std::string_view name) const;
  bool contains(std::string_view name) const { return find(name) != nullptr; }
  const Entry &at(std::string_view name) const;

  /// The content, mapped if it is not compressed.
  Bytes read(std::string_view name) const;

  /// The content as a file of its own, its CRC checked.
  InputFile open(const Entry &entry, limits::Content content) const;

  /// As `open`, but an entry that is not compressed is neither read nor checked.
  InputFile openUnchecked(const Entry &entry, limits::Content content) const;

  /// The whole content in new memory, its CRC checked.
  Bytes extract(const Entry &entry, limits::Content content) const;

  /// Up to `size` bytes from the start, unchecked.
  std::string head(const Entry &entry, uint64_t size) const;

private:
  class Reader;
  std::shared_ptr<Reader> reader;
  std::string folder;
};

} // namespace tcc
