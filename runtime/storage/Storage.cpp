#include "runtime/storage/Storage.h"

#include "runtime/storage/Cast.h"
#include "runtime/storage/Shape.h"
#include "runtime/storage/SharedMemory.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tcc {

static Bytes allocatePinned(size_t size) {
  const size_t mapped = std::max<size_t>(size, 1);
  void *address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    throw Failure(TCC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate " + formatBytes(size));
  const Bytes bytes = Bytes::adoptMapping(address, mapped);
  // The system call itself, because sanitizers replace mlock with a function that does nothing.
  if (syscall(SYS_mlock, address, mapped) == 0)
    return bytes.slice(0, size);

  std::string message = "cannot pin " + formatBytes(size) + ": " + systemErrorText();
  if (rlimit limit; getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    message += "; the limit on locked memory is " + formatBytes(limit.rlim_cur) +
               " for the whole process, which 'ulimit -l' raises";
  throw Failure(TCC_ERROR_SYSTEM, message);
}

Storage::Storage(DType type, Bytes bytes, Kind kind)
    : type(type), memoryKind(kind), memory(std::move(bytes)) {}

StoragePtr Storage::uninitialized(DType type, int64_t size) {
  return std::make_shared<Storage>(type, Bytes::allocate(byteCount(type, size)));
}

StoragePtr Storage::zeros(DType type, int64_t size) {
  StoragePtr storage = uninitialized(type, size);
  std::memset(storage->data(), 0, storage->byteSize());
  return storage;
}

StoragePtr Storage::borrow(DType type, void *data, int64_t size, void (*release)(void *),
                           void *context) {
  const int64_t bytes = byteCount(type, size);
  if (!data && size > 0)
    throw Error("cannot wrap a null pointer");
  if (reinterpret_cast<uintptr_t>(data) % elementSize(type) != 0)
    throw Error("cannot wrap memory that is not aligned to its " + std::string(dtypeName(type)) +
                " elements");
  struct Loan {
    void (*release)(void *) = nullptr;
    void *context = nullptr;
    ~Loan() {
      if (release)
        release(context);
    }
  };
  auto loan = std::make_shared<Loan>();
  auto storage = std::make_shared<Storage>(type, Bytes({loan, static_cast<char *>(data)}, bytes),
                                           Kind::Borrowed);
  // Only now that nothing can throw does the memory stop being the caller's.
  loan->release = release;
  loan->context = context;
  return storage;
}

StoragePtr Storage::attach(std::string_view handle) {
  std::shared_ptr<SharedMemory> shared = SharedMemory::attach(handle);
  auto storage = std::make_shared<Storage>(shared->dtype(), shared->bytes(), Kind::Shared);
  storage->shared = std::move(shared);
  return storage;
}

void Storage::checkRange(int64_t first, int64_t count) const {
  if (first >= 0 && count >= 0 && count <= size() - first)
    return;
  const std::string range =
      count == 1 ? "index " + std::to_string(first)
                 : "a range of " + std::to_string(count) + " from index " + std::to_string(first);
  throw Error(range + " is outside a storage of " + countedNoun(size(), "element"));
}

void Storage::read(int64_t first, int64_t count, DType as, void *out) const {
  checkRange(first, count);
  castElements(type, data() + first * elementSize(type), as, out, count);
}

void Storage::write(int64_t first, int64_t count, DType as, const void *in) {
  checkRange(first, count);
  castElements(as, in, type, data() + first * elementSize(type), count);
}

void Storage::fill(DType as, const void *value) {
  if (size() == 0)
    return;
  write(0, 1, as, value);
  // Each copy doubles the filled part, until that fills the first-level cache.
  constexpr int64_t largestCopy = 16 << 10;
  const int64_t total = byteSize();
  for (int64_t done = elementSize(type); done < total;) {
    const int64_t bytes = std::min({done, total - done, largestCopy});
    std::memcpy(data() + done, data(), bytes);
    done += bytes;
  }
}

void Storage::resize(int64_t newSize) {
  if (memoryKind == Kind::Shared)
    throw Error("a shared storage cannot be resized, since other processes may use it; resize a "
                "clone");
  if (memoryKind == Kind::Borrowed)
    throw Error("a storage that wraps the caller's memory cannot be resized; resize a clone");
  const int64_t bytes = byteCount(type, newSize);
  if (bytes == byteSize())
    return;
  Bytes resized = memoryKind == Kind::Pinned ? allocatePinned(bytes) : Bytes::allocate(bytes);
  char *keptEnd = std::copy_n(data(), std::min(bytes, byteSize()), resized.data());
  std::fill(keptEnd, resized.data() + bytes, 0);
  memory = std::move(resized);
}

StoragePtr Storage::castTo(DType to) const {
  StoragePtr copy = uninitialized(to, size());
  read(0, size(), to, copy->data());
  return copy;
}

StoragePtr Storage::pinnedCopy() const {
  auto copy = std::make_shared<Storage>(type, allocatePinned(byteSize()), Kind::Pinned);
  read(0, size(), type, copy->data());
  return copy;
}

void Storage::moveToSharedMemory() {
  if (shared)
    return;
  shared = SharedMemory::create(type, memory.view());
  memory = shared->bytes();
  memoryKind = Kind::Shared;
}

const std::string &Storage::sharedHandle() const {
  if (!shared)
    throw Error("the storage has no handle, because it is not in shared memory; share it first");
  return shared->handle();
}

void Storage::retain() {
  const std::lock_guard lock(retainMutex);
  if (retained++ == 0)
    self = shared_from_this();
}

void Storage::release() {
  StoragePtr last; // Outlives the lock, whose mutex it may destroy.
  const std::lock_guard lock(retainMutex);
  if (--retained == 0)
    last = std::move(self);
}

int64_t Storage::referenceCount() const {
  const std::lock_guard lock(retainMutex);
  return weak_from_this().use_count() - (self ? 1 : 0) + retained;
}

} // namespace tcc
