#include "runtime/io/Idx.h"

#include "runtime/io/Compression.h"
#include "runtime/io/LazyStorage.h"
#include "runtime/support/Endian.h"

#include <map>

namespace tcc {
namespace {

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

std::optional<TensorFile> openIdx(const InputFile &given) {
  static const std::map<char, DType> types = {{0x8, DType::U8},  {0x9, DType::I8},
                                              {0xb, DType::I16}, {0xc, DType::I32},
                                              {0xd, DType::F32}, {0xe, DType::F64}};
  const FileFormat format = detectFormat(given);
  if (format != FileFormat::Unknown && format != FileFormat::Gzip)
    return std::nullopt;
  const InputFile file = format == FileFormat::Gzip ? gunzip(given) : given;
  const std::string magic = file.head(4);
  if (magic.size() < 4 || magic[0] || magic[1] || !types.contains(magic[2]) || magic[3] <= 0)
    return std::nullopt;

  Extents shape(magic[3]);
  const Bytes extents = file.load(4, 4 * shape.size());
  for (size_t i = 0; i < shape.size(); ++i)
    shape[i] = __builtin_bswap32(loadLittle<uint32_t>(extents.data() + 4 * i));
  const DType type = types.at(magic[2]);
  const InputFile elements = file.slice(4 + extents.size(), byteCount(type, elementCount(shape)));
  TensorFile out(file.name(), format);
  out.add({.name = bareTensorName,
           .dtype = type,
           .layout = TensorLayout::rowMajor(shape),
           .storage = LazyStorage::inRange(elements, /*bigEndian=*/true)});
  return out;
}

} // namespace tcc
