// .npy is a magic string, a version, a header that is a Python dict, and the elements.
// .npz is a zip archive of those.

#include "runtime/io/LazyStorage.h"
#include "runtime/io/Readers.h"
#include "runtime/io/ZipWriter.h"
#include "runtime/support/Endian.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace tcc {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view extension = ".npy";
/// Enough bytes to tell how long the header is.
constexpr uint64_t preambleSize = 12;

/// In the order of DType. NumPy has no bfloat16.
constexpr std::array<std::string_view, 10> typeCodes = {"b1", "u1", "i1", "i2", "i4",
                                                        "i8", "f2", "",   "f4", "f8"};

struct Header {
  std::optional<std::string_view> type;
  std::optional<bool> fortranOrder;
  std::optional<Extents> shape;
};

class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : text(text) {}

  Header parse() {
    Header header;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr")
        header.type = type();
      else if (key == "fortran_order")
        header.fortranOrder = boolean();
      else if (key == "shape")
        header.shape = shape();
      else
        fail("the key " + quote(key) + " is unknown");
      accept(",");
    }
    if (!header.type || !header.fortranOrder || !header.shape)
      fail("it lacks 'descr', 'fortran_order' or 'shape'");
    return header;
  }

private:
  [[noreturn]] static void fail(const std::string &cause) {
    throw Error("its NumPy header is damaged: " + cause);
  }

  void skipSpace() { text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    if (!text.starts_with(token))
      return false;
    text.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      fail("expected " + quote(token) + " before " + quote(text.substr(0, 20)));
  }

  std::string_view string() {
    const std::string_view mark = accept("\"") ? "\"" : (expect("'"), "'");
    const std::string_view content = text.substr(0, text.find(mark));
    text.remove_prefix(content.size());
    expect(mark);
    return content;
  }

  bool boolean() {
    if (accept("True"))
      return true;
    expect("False");
    return false;
  }

  /// A structured type is a list, for which this gives "[".
  std::string_view type() {
    if (!accept("["))
      return string();
    const size_t end = text.rfind(']');
    if (end == std::string_view::npos)
      fail("a list does not end");
    text.remove_prefix(end + 1);
    return "[";
  }

  Extents shape() {
    Extents extents;
    expect("(");
    while (!accept(")")) {
      const auto [end, error] = std::from_chars(text.begin(), text.end(), extents.emplace_back());
      if (error != std::errc())
        fail("an extent overflows or is not a number");
      text.remove_prefix(end - text.begin());
      accept("L"); // As Python 2 wrote them.
      accept(",");
    }
    return extents;
  }

  std::string_view text;
};

std::string describeForeignType(std::string_view code) {
  int bytes = 0;
  if (!code.empty())
    std::from_chars(code.begin() + 1, code.end(), bytes);
  const std::string bits = std::to_string(int64_t{8} * bytes);
  switch (code.empty() ? '\0' : code[0]) {
  case 'u':
    return "uint" + bits;
  case 'f':
    return "float" + bits;
  case 'c':
    return "complex" + bits;
  case 'O':
    return "an array of pickled Python objects";
  case 'S':
  case 'U':
    return "an array of strings";
  case '[':
    return "a structured array";
  default:
    return "of the NumPy type " + quote(code);
  }
}

struct Array {
  /// Without its storage.
  TensorEntry entry;
  bool bigEndian = false;
  uint64_t dataOffset = 0;
  int64_t dataSize = 0;
};

/// Describes the array in `size` bytes, of which `head(n)` gives the first n.
Array describeArray(uint64_t size, const std::function<std::string(uint64_t)> &head) {
  const std::string preamble = head(preambleSize);
  if (preamble.size() < preambleSize || !preamble.starts_with(magic))
    throw Error("it is truncated, or not a NumPy array");
  const int version = static_cast<uint8_t>(preamble[6]);
  if (version < 1 || version > 3)
    throw Error("version " + std::to_string(version) + " of the NumPy format is unknown");
  const uint64_t textOffset = version == 1 ? 10 : 12;
  const uint64_t textSize =
      version == 1 ? loadLittle<uint16_t>(&preamble[8]) : loadLittle<uint32_t>(&preamble[8]);
  constexpr uint64_t longestHeader = 1 << 20;
  if (textSize > longestHeader || textOffset + textSize > size)
    throw Error("its NumPy header is truncated, or over the limit of 1 MiB");

  Array array{.dataOffset = textOffset + textSize};
  const std::string text = head(array.dataOffset).substr(textOffset);
  Header header = HeaderParser(text).parse();

  TensorLayout &layout = array.entry.layout;
  if (*header.fortranOrder)
    std::ranges::reverse(*header.shape);
  layout = TensorLayout::rowMajor(*header.shape);
  if (*header.fortranOrder) {
    std::ranges::reverse(layout.shape);
    std::ranges::reverse(layout.strides);
  }

  std::string_view code = *header.type;
  array.bigEndian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0)
    code.remove_prefix(1);
  const auto *type = std::ranges::find(typeCodes, code);
  if (type == typeCodes.end() || code.empty()) {
    array.entry.unsupported = describeForeignType(code);
    return array;
  }
  array.entry.dtype = static_cast<DType>(type - typeCodes.begin());
  array.dataSize = byteCount(array.entry.dtype, elementCount(layout.shape));
  if (array.dataSize > size - array.dataOffset)
    throw Error("it is truncated: its shape " + formatShape(layout.shape) + " has a size of " +
                countedNoun(array.dataSize, "byte") + ", but there are " +
                std::to_string(size - array.dataOffset));
  return array;
}

std::string encodeHeader(const PendingTensor &tensor) {
  const Extents &extents = tensor.source.shape();
  std::string shape;
  for (int64_t extent : extents)
    shape += (shape.empty() ? "" : ", ") + std::to_string(extent);
  std::string text = std::string("{'descr': '") + (elementSize(tensor.dtype) == 1 ? '|' : '<') +
                     std::string(typeCodes[static_cast<size_t>(tensor.dtype)]) +
                     "', 'fortran_order': False, 'shape': (" + shape +
                     (extents.size() == 1 ? ",), }" : "), }");
  constexpr size_t preambleAndNewline = 11;
  text.append(-(text.size() + preambleAndNewline) % 64, ' ');
  text += '\n';

  std::string header(magic);
  header += {1, 0};
  appendLittle<uint16_t>(header, text.size());
  return header + text;
}

} // namespace

void readNpy(const InputFile &file, TensorFile &out) {
  Array array = describeArray(file.size(), [&](uint64_t size) { return file.head(size); });
  array.entry.name = bareTensorName;
  if (array.entry.unsupported.empty())
    array.entry.storage =
        LazyStorage::inRange(file.slice(array.dataOffset, array.dataSize), array.bigEndian);
  out.add(std::move(array.entry));
}

void readNpz(const InputFile &file, TensorFile &out) {
  const ZipArchive archive(file);
  for (const std::string &member : archive.names()) {
    if (!member.ends_with(extension) || member.starts_with("__MACOSX/"))
      continue;
    const ZipArchive::Entry &entry = archive.at(member);
    const std::string name = member.substr(0, member.size() - extension.size());
    Array array = inTensor(name, [&] {
      return describeArray(entry.size, [&](uint64_t size) { return archive.head(entry, size); });
    });
    array.entry.name = name;
    if (array.entry.unsupported.empty()) {
      if (array.dataOffset + array.dataSize != entry.size)
        throw Error("the zip entry " + quote(member) + " has a size of " + formatBytes(entry.size) +
                    ", more than its array, so it is damaged or a decompression bomb");
      array.entry.storage =
          LazyStorage::inZip(archive, entry, array.dataOffset, array.dataSize, array.bigEndian);
    }
    out.add(std::move(array.entry));
  }
}

void writeNpy(const PendingTensor &tensor, TensorOutput &output) {
  output.writeStream({}, encodeHeader(tensor),
                     ElementRange::all(output.load(tensor), tensor.dtype));
}

void writeNpz(const PendingTensors &tensors, TensorOutput &output) {
  ZipWriter zip(output);
  for (const PendingTensor &tensor : tensors)
    zip.add(tensor.source.name + std::string(extension), tensor.compression, encodeHeader(tensor),
            ElementRange::all(output.load(tensor), tensor.dtype));
  zip.finish();
}

} // namespace tcc
