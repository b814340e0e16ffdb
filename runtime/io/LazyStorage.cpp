#include "runtime/io/LazyStorage.h"

#include "runtime/storage/Cast.h"

namespace tcc {

LazyStorage::Ptr LazyStorage::inRange(InputFile range, bool bigEndian) {
  Ptr storage = encoded(range, static_cast<int64_t>(range.size()), nullptr, bigEndian);
  storage->locate = [range = std::move(range)] { return range; };
  return storage;
}

LazyStorage::Ptr LazyStorage::encoded(const InputFile &file, int64_t byteSize,
                                      std::function<Bytes()> decode, bool bigEndian) {
  auto storage = std::make_shared<LazyStorage>();
  storage->file = file.name();
  storage->size = byteSize;
  storage->bigEndian = bigEndian;
  storage->decode = std::move(decode);
  return storage;
}

LazyStorage::Ptr LazyStorage::inZip(const ZipArchive &archive, const ZipArchive::Entry &entry,
                                    uint64_t offset, int64_t byteSize, bool bigEndian) {
  constexpr auto content = limits::Content::Tensor;
  Ptr storage = encoded(archive.file(), byteSize, nullptr, bigEndian);
  if (!bigEndian && entry.size == byteSize)
    storage->zipPath = {entry.name};
  // The copy of the archive keeps its entry alive.
  if (!entry.compressed) {
    storage->locate = [=, &entry] { return archive.open(entry, content).slice(offset, byteSize); };
    return storage;
  }
  storage->decode = [=, &entry] {
    const Bytes bytes = archive.extract(entry, content).slice(offset, byteSize);
    return offset % alignof(double) == 0 ? bytes : Bytes::copyOf(bytes.view());
  };
  return storage;
}

LazyStorage::Ptr LazyStorage::inMemory(StoragePtr resident) {
  auto storage = std::make_shared<LazyStorage>();
  storage->size = resident->byteSize();
  storage->resident = std::move(resident);
  return storage;
}

const InputFile &LazyStorage::range() {
  if (!located)
    located = locate();
  return *located;
}

StoragePtr LazyStorage::makeStorage(DType type, Bytes bytes) const {
  auto storage = std::make_shared<Storage>(type, std::move(bytes));
  if (bigEndian)
    swapByteOrder(type, storage->data(), storage->size());
  return storage;
}

StoragePtr LazyStorage::load(DType type) {
  if (resident)
    return resident;
  const std::lock_guard lock(mutex);
  std::erase_if(loaded, [](const std::weak_ptr<Storage> &weak) { return weak.expired(); });
  for (const std::weak_ptr<Storage> &weak : loaded)
    if (StoragePtr storage = weak.lock(); storage && storage->dtype() == type)
      return storage;
  const int64_t whole = size - size % elementSize(type);
  StoragePtr storage = makeStorage(type, locate ? range().load(0, whole, elementSize(type))
                                                : decode().slice(0, whole));
  loaded.push_back(storage);
  return storage;
}

StoragePtr LazyStorage::loadPart(DType type, int64_t first, int64_t count) {
  const int64_t width = elementSize(type);
  const std::lock_guard lock(mutex);
  return makeStorage(type, range().load(first * width, count * width, width));
}

} // namespace tcc
