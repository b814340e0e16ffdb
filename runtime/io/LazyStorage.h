#pragma once

#include "runtime/io/ZipArchive.h"
#include "runtime/storage/Storage.h"

#include <functional>
#include <optional>

namespace tcc {

/// The bytes of a storage in a file, read when first needed. Safe from several threads.
class LazyStorage {
public:
  using Ptr = std::shared_ptr<LazyStorage>;

  /// The bytes lie in `range` as they are.
  static Ptr inRange(InputFile range, bool bigEndian = false);

  /// `decode` gives `byteSize` bytes in new memory.
  static Ptr encoded(const InputFile &file, int64_t byteSize, std::function<Bytes()> decode,
                     bool bigEndian);

  /// The `byteSize` bytes from `offset` on in a zip entry, which must hold them.
  static Ptr inZip(const ZipArchive &archive, const ZipArchive::Entry &entry, uint64_t offset,
                   int64_t byteSize, bool bigEndian);

  static Ptr inMemory(StoragePtr storage);

  int64_t byteSize() const { return size; }

  /// The file's name; empty for a storage in memory.
  const std::string &fileName() const { return file; }

  /// The same for all that stand for one storage.
  const void *identity() const {
    return resident ? static_cast<const void *>(resident.get()) : this;
  }

  /// The same storage on every call, for as long as anyone holds it.
  StoragePtr load(DType type);

  /// Whether a part can be read without the rest.
  bool hasRandomAccess() const { return locate != nullptr; }
  StoragePtr loadPart(DType type, int64_t first, int64_t count);

  /// If the storage is all of a little-endian zip entry: that entry's name, after the names of any
  /// entries that hold its archive.
  std::vector<std::string> zipPath;

private:
  const InputFile &range();
  StoragePtr makeStorage(DType type, Bytes bytes) const;

  std::string file;
  int64_t size = 0;
  bool bigEndian = false;

  // One of these three is set.
  std::function<InputFile()> locate;
  std::function<Bytes()> decode;
  StoragePtr resident;

  std::mutex mutex;
  std::optional<InputFile> located;
  std::vector<std::weak_ptr<Storage>> loaded;
};

} // namespace tcc
