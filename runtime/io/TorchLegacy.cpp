// The two forms that torch.save wrote before its zip archives: a stream of pickles, and a tar file.

#include "runtime/io/LazyStorage.h"
#include "runtime/io/TorchPickle.h"
#include "runtime/support/Endian.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <charconv>
#include <map>

namespace tcc {
namespace {

using pickle::Kind;
using pickle::Value;

/// Reads pickles, numbers and storages that follow each other.
class Stream {
public:
  explicit Stream(InputFile input) : file(std::move(input)), mapped(file.loadAll()) {}

  pickle::Document takePickle() {
    pickle::Document document(mapped.slice(position, mapped.size() - position));
    position += document.byteSize();
    return document;
  }

  template <typename T>
  T takeNumber() {
    T number;
    file.read(position, sizeof number, &number);
    position += sizeof number;
    return number;
  }

  Extents takeExtents(int64_t rank) {
    Extents extents(rank);
    for (int64_t &extent : extents)
      extent = takeNumber<int64_t>();
    return extents;
  }

  /// An element count, and then the elements.
  TensorEntry takeStorage(const TorchStorageType &type) {
    const int64_t bytes = type.byteCount(takeNumber<int64_t>());
    InputFile range = file.slice(position, bytes);
    position += bytes;
    return type.wholeOf(LazyStorage::inRange(std::move(range)));
  }

private:
  InputFile file;
  Bytes mapped;
  size_t position = 0;
};

using EntriesByKey = std::map<std::string, TensorEntry>;

/// Keys are addresses, written as numbers or as strings.
std::string keyOf(const Value &key) {
  constexpr size_t longestKey = 100;
  return key.kind == Kind::String ? std::string(key.text.substr(0, longestKey))
                                  : std::to_string(key.asInt());
}

const TensorEntry &lookUp(const EntriesByKey &entries, const Value &key) {
  const auto found = entries.find(keyOf(key));
  if (found == entries.end())
    throw Error("the storage " + quote(keyOf(key)) + " is missing");
  return found->second;
}

TensorEntry partOf(TensorEntry storage, const Value &offset, const Value &size) {
  if (offset.asInt() < 0 || size.asInt() < 0 || size.asInt() > storage.shape()[0] - offset.asInt())
    throw Error("a view lies outside its storage");
  storage.layout = {{size.asInt()}, {1}, storage.layout.offset + offset.asInt()};
  return storage;
}

bool isStorageId(const Value &id) { return id.isSequence() && id[0].text == "storage"; }

uint64_t tarMemberSize(std::string_view field) {
  uint64_t size = 0;
  if (field[0] == '\x80') {
    for (char byte : field.substr(1))
      size = size << 8 | static_cast<uint8_t>(byte);
    return size;
  }
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  if (std::from_chars(field.begin(), field.end(), size, 8).ec != std::errc())
    throw Error("the tar archive is damaged: a member has no size");
  return size;
}

InputFile tarMember(const InputFile &file, std::string_view wanted) {
  constexpr uint64_t blockSize = 512;
  for (uint64_t position = 0; position < file.size();) {
    const std::string header = file.slice(position, blockSize).head(blockSize);
    const std::string_view name = std::string_view(header).substr(0, header.find('\0'));
    if (name.empty())
      break;
    InputFile member =
        file.slice(position + blockSize, tarMemberSize(std::string_view(header).substr(124, 12)));
    if (name == wanted)
      return member;
    position += blockSize + (member.size() + blockSize - 1) / blockSize * blockSize;
  }
  throw Error("the tar archive has no member " + quote(wanted) +
              ", so it is truncated or not a checkpoint; if a checkpoint is inside, unpack it");
}

EntriesByKey readTarStorages(Stream stream) {
  EntriesByKey storages;
  for (int64_t count = stream.takePickle().root().asInt(); count > 0; --count) {
    const pickle::Document header = stream.takePickle();
    storages[keyOf(header.root()[0])] = stream.takeStorage(TorchStorageType::of(header.root()[2]));
  }
  const pickle::Document views = stream.takePickle();
  for (const Value *view : views.root().items)
    storages[keyOf((*view)[0])] = partOf(lookUp(storages, (*view)[1]), (*view)[2], (*view)[3]);
  return storages;
}

/// The tensors, and with them the storages, which a pickle may refer to as well.
EntriesByKey readTarTensors(Stream stream, const EntriesByKey &storages) {
  EntriesByKey entries = storages;
  for (int64_t count = stream.takePickle().root().asInt(); count > 0; --count) {
    const pickle::Document header = stream.takePickle();
    TensorEntry tensor = lookUp(storages, header.root()[1]);
    const auto rank = stream.takeNumber<uint32_t>();
    stream.takeNumber<uint32_t>();
    if (rank > limits::rank)
      throw Error("a tensor has a rank of " + std::to_string(rank) + ", which is over the limit");
    tensor.layout.shape = stream.takeExtents(rank);
    tensor.layout.strides = stream.takeExtents(rank);
    int64_t &offset = tensor.layout.offset;
    if (__builtin_add_overflow(offset, stream.takeNumber<int64_t>(), &offset))
      throw Error("the offset of a tensor overflows");
    entries[keyOf(header.root()[0])] = std::move(tensor);
  }
  return entries;
}

} // namespace

TorchPickle TorchPickle::fromLegacyStream(const InputFile &file) {
  return inFile(file.name(), [&] {
    Stream stream(file);
    stream.takePickle(); // The magic number.
    constexpr int64_t knownVersion = 1001;
    if (const int64_t version = stream.takePickle().root().asInt(); version != knownVersion)
      throw Error("version " + std::to_string(version) + " of torch.save's stream is unknown");
    stream.takePickle(); // The writer's system. The data is little-endian in any case.
    pickle::Document document = stream.takePickle();

    // Only the references tell the element types, without which the data cannot be divided.
    std::map<std::string, const TorchStorageType *> types;
    for (const Value &value : document.allValues())
      if (value.kind == Kind::PersistentId && isStorageId(*value.arguments))
        types.emplace(keyOf((*value.arguments)[2]), &TorchStorageType::of((*value.arguments)[1]));

    EntriesByKey storages;
    const pickle::Document keys = stream.takePickle();
    for (const Value *key : keys.root().items) {
      const auto type = types.find(keyOf(*key));
      if (type == types.end())
        throw Error("nothing refers to the storage " + quote(keyOf(*key)));
      storages[type->first] = stream.takeStorage(*type->second);
    }

    auto resolve = [storages = std::move(storages)](const Value &id) -> std::optional<TensorEntry> {
      if (!isStorageId(id))
        return std::nullopt;
      const TensorEntry &storage = lookUp(storages, id[2]);
      if (storage.shape()[0] != id[4].asInt())
        throw Error("its storage should have a size of " + std::to_string(id[4].asInt()) +
                    ", but has " + std::to_string(storage.shape()[0]) + ", so the file is damaged");
      const Value &view = id[5];
      return view.kind == Kind::None ? storage : partOf(storage, view[1], view[2]);
    };
    return TorchPickle(std::move(document), std::move(resolve));
  });
}

TorchPickle TorchPickle::fromTar(const InputFile &file) {
  return inFile(file.name(), [&] {
    const EntriesByKey storages = readTarStorages(Stream(tarMember(file, "storages")));
    auto resolve = [entries = readTarTensors(Stream(tarMember(file, "tensors")), storages)](
                       const Value &id) -> std::optional<TensorEntry> {
      // A tuple stands for a class.
      if (id.isSequence())
        return std::nullopt;
      return lookUp(entries, id);
    };
    return TorchPickle(Stream(tarMember(file, "pickle")).takePickle(), std::move(resolve));
  });
}

} // namespace tcc
