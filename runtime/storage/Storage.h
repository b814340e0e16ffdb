#pragma once

#include "runtime/support/Bytes.h"
#include "runtime/support/DType.h"

#include <mutex>
#include <string>

namespace tcc {

class SharedMemory;
class Storage;
using StoragePtr = std::shared_ptr<Storage>;

/// A flat array of one element type, which tensors view. It always lives in a StoragePtr.
class Storage : public std::enable_shared_from_this<Storage> {
public:
  enum class Kind { Owned, Borrowed, Pinned, Shared };

  Storage(DType type, Bytes bytes, Kind kind = Kind::Owned);

  static StoragePtr uninitialized(DType type, int64_t size);
  static StoragePtr zeros(DType type, int64_t size);

  /// A storage over someone else's memory. Unless this throws, `release(context)` is called when
  /// the memory is no longer used. `release` may be null.
  static StoragePtr borrow(DType type, void *data, int64_t size, void (*release)(void *),
                           void *context);

  /// The storage that another process offers under `handle`.
  static StoragePtr attach(std::string_view handle);

  DType dtype() const { return type; }
  Kind kind() const { return memoryKind; }
  int64_t size() const { return byteSize() / elementSize(type); }
  int64_t byteSize() const { return static_cast<int64_t>(memory.size()); }
  char *data() const { return memory.data(); }

  /// The present memory, which a holder keeps alive even if the storage moves.
  const Bytes &bytes() const { return memory; }

  /// Converts `count` elements from index `first` on to `as`, or from it.
  void read(int64_t first, int64_t count, DType as, void *out) const;
  void write(int64_t first, int64_t count, DType as, const void *in);
  void fill(DType as, const void *value);

  /// Keeps the elements that fit, and makes new ones zero.
  void resize(int64_t size);

  /// Copies, in ordinary and in page-locked memory.
  StoragePtr castTo(DType to) const;
  StoragePtr pinnedCopy() const;

  void moveToSharedMemory();
  const std::string &sharedHandle() const;

  /// References held through the C API, which keep the storage alive as a StoragePtr does.
  void retain();
  void release();
  int64_t referenceCount() const;

private:
  void checkRange(int64_t first, int64_t count) const;

  DType type;
  Kind memoryKind;
  Bytes memory;
  std::shared_ptr<SharedMemory> shared;

  mutable std::mutex retainMutex;
  int64_t retained = 0;
  StoragePtr self;
};

} // namespace tcc
