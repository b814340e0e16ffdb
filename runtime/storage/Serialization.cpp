#include "runtime/storage/Serialization.h"

#include "runtime/storage/Shape.h"
#include "runtime/support/CApi.h"
#include "runtime/support/Crc.h"
#include "runtime/support/Endian.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {
namespace {

constexpr std::string_view magic = "TCCS";
constexpr uint16_t version = 1;
constexpr size_t headerSize = 16;
constexpr size_t crcSize = 4;

template <typename T>
T elementAs(const Storage &storage, int64_t index, DType type) {
  T value;
  storage.read(index, 1, type, &value);
  return value;
}

std::string formatElement(const Storage &storage, int64_t index) {
  if (storage.dtype() == DType::F64)
    return formatNumber(elementAs<double>(storage, index, DType::F64));
  if (isFloat(storage.dtype()))
    return formatNumber(elementAs<float>(storage, index, DType::F32));
  const auto value = elementAs<int64_t>(storage, index, DType::I64);
  if (storage.dtype() == DType::Bool)
    return value ? "true" : "false";
  return std::to_string(value);
}

} // namespace

size_t serializedSize(const Storage &storage) { return headerSize + storage.byteSize() + crcSize; }

void serialize(const Storage &storage, char *out) {
  std::string header(magic);
  appendLittle<uint16_t>(header, version);
  appendLittle<uint16_t>(header, static_cast<uint16_t>(storage.dtype()));
  appendLittle<int64_t>(header, storage.size());
  char *end = std::copy_n(storage.data(), storage.byteSize(), std::ranges::copy(header, out).out);
  const uint32_t crc = updateCrc(0, {out, end});
  std::memcpy(end, &crc, crcSize);
}

StoragePtr deserialize(std::string_view bytes) {
  if (bytes.size() < headerSize + crcSize || !bytes.starts_with(magic))
    throw Error("these bytes are not a serialized storage, or are truncated");
  if (const auto found = loadLittle<uint16_t>(&bytes[4]); found != version)
    throw Failure(TCC_ERROR_VERSION, "the storage was serialized in version " +
                                         std::to_string(found) + " of the format; update tcc");
  const DType type = capi::checkedDType(loadLittle<uint16_t>(&bytes[6]));
  const uint64_t size = byteCount(type, loadLittle<int64_t>(&bytes[8]));
  if (size != bytes.size() - headerSize - crcSize)
    throw Error("the serialized storage is truncated or damaged: it should have " +
                countedNoun(size + headerSize + crcSize, "byte") + ", not " +
                std::to_string(bytes.size()));
  if (updateCrc(0, bytes.substr(0, headerSize + size)) !=
      loadLittle<uint32_t>(&bytes[headerSize + size]))
    throw Error("the serialized storage is damaged: its CRC is wrong");
  return std::make_shared<Storage>(type, Bytes::copyOf(bytes.substr(headerSize, size)));
}

std::string formatStorage(const Storage &storage) {
  constexpr int64_t longestInFull = 1000;
  constexpr int64_t edge = 3;
  std::string text = "[";
  for (int64_t i = 0; i < storage.size(); ++i) {
    if (i == edge && storage.size() > longestInFull) {
      text += ", ...";
      i = storage.size() - edge;
    }
    text += (i > 0 ? ", " : "") + formatElement(storage, i);
  }
  return text + "] (" + std::string(dtypeName(storage.dtype())) + " storage of size " +
         std::to_string(storage.size()) + ")";
}

} // namespace tcc
