// The format of MNIST and its relatives: two zeros, the type and the rank, and then extents and
// elements, all big-endian. The files are usually gzipped.
#include "runtime/io/Compression.h"
#include "runtime/io/LazyStorage.h"
#include "runtime/io/Readers.h"
#include "runtime/support/Endian.h"

#include <map>

namespace tcc {
namespace {

const std::map<char, DType> elementTypes = {{0x8, DType::U8},  {0x9, DType::I8},
                                            {0xb, DType::I16}, {0xc, DType::I32},
                                            {0xd, DType::F32}, {0xe, DType::F64}};
constexpr size_t magicSize = 4;

bool isGzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

bool isMagic(std::string_view head) {
  constexpr char highestRank = 8;
  return head.size() >= magicSize && !head[0] && !head[1] && elementTypes.contains(head[2]) &&
         head[3] > 0 && head[3] <= highestRank;
}

/// gzip ends with the size of its content.
InputFile gunzip(const InputFile &file) {
  uint32_t size = 0;
  file.read(file.size() - sizeof size, sizeof size, &size);
  limits::checkExpansion(file.size(), size, limits::Content::Tensor, "its content");
  const Bytes content = Bytes::allocate(size);
  decompress(Compression::Algorithm::Gzip, file, content.data(), size);
  return {file.name(), content};
}

} // namespace

bool isIdx(std::string_view head) {
  return isGzip(head) ? isMagic(gunzipStart(head, magicSize)) : isMagic(head);
}

void readIdx(const InputFile &given, TensorFile &out) {
  const InputFile file = isGzip(given.head(2)) ? gunzip(given) : given;
  const std::string magic = file.head(magicSize);
  if (!isMagic(magic))
    throw Error("its header is damaged");
  Extents shape(magic[3]);
  const Bytes extents = file.load(magicSize, sizeof(uint32_t) * shape.size());
  for (size_t i = 0; i < shape.size(); ++i)
    shape[i] = __builtin_bswap32(loadLittle<uint32_t>(extents.data() + sizeof(uint32_t) * i));
  const DType type = elementTypes.at(magic[2]);
  const InputFile elements =
      file.slice(magicSize + extents.size(), byteCount(type, elementCount(shape)));
  out.add({.name = bareTensorName,
           .dtype = type,
           .layout = TensorLayout::rowMajor(shape),
           .storage = LazyStorage::inRange(elements, /*bigEndian=*/type != DType::U8)});
}

} // namespace tcc
