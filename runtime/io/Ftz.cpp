// Hpt's format: a magic string, the offset of the index in 20 decimal places, independently
// compressed chunks of whole rows, and the index in JSON. TensorSaver's index, which we write too,
// maps names to tensors. That of `Save` is one tensor, or has the form of the struct that was
// saved.

#include "runtime/io/LazyStorage.h"
#include "runtime/io/Readers.h"
#include "runtime/io/TensorOutput.h"
#include "runtime/support/Json.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace tcc {
namespace {

using Algorithm = Compression::Algorithm;

constexpr std::string_view magic = "FASTTENSOR";
constexpr size_t offsetPlaces = 20;
constexpr int64_t chunkLimit = 1 << 20;

/// Hpt cannot load an empty shape, so a scalar has the shape 1 and this member, which Hpt ignores.
constexpr std::string_view scalarKey = "scalar";

/// In the order of Algorithm.
constexpr std::array<std::string_view, 4> algorithmNames = {"NoCompression", "Gzip", "Zlib",
                                                            "Deflate"};

struct Chunk {
  int64_t firstRow = 0;
  int64_t offset = 0;
  int64_t storedSize = 0;
  int64_t size = 0;
};

/// Checks that the chunks follow each other in the file and add up to `bytes`.
std::vector<Chunk> readChunks(const Json &list, const InputFile &data, Algorithm algorithm,
                              int64_t bytes) {
  std::vector<Chunk> chunks;
  int64_t total = 0;
  int64_t previousEnd = 0;
  for (const Json &item : list.asArray()) {
    const Extents fields = item.asInts();
    if (fields.size() != 4 || std::ranges::min(fields) < 0)
      throw Error("a chunk's index is not four sizes");
    const Chunk chunk{fields[0], fields[1], fields[2], fields[3]};
    if (chunk.offset < previousEnd || chunk.storedSize > std::ssize(data) - chunk.offset)
      throw Error("a chunk's offset is outside the data, or overlaps another");
    if (chunk.size > bytes - total ||
        (algorithm == Algorithm::None && chunk.size != chunk.storedSize))
      throw Error("a chunk has a size that does not fit its tensor");
    previousEnd = chunk.offset + chunk.storedSize;
    total += chunk.size;
    if (chunk.size > 0)
      chunks.push_back(chunk);
  }
  if (total != bytes)
    throw Error("its shape has a size of " + countedNoun(bytes, "byte") + ", but its chunks hold " +
                std::to_string(total));
  return chunks;
}

Bytes decodeChunks(const std::vector<Chunk> &chunks, const InputFile &data, Algorithm algorithm,
                   int64_t bytes) {
  int64_t stored = 0;
  for (const Chunk &chunk : chunks)
    stored += chunk.storedSize;
  limits::checkExpansion(stored, bytes, limits::Content::Tensor, "it");
  const Bytes decoded = Bytes::allocate(bytes);
  OrderedJobs jobs;
  char *next = decoded.data();
  for (const Chunk &chunk : chunks) {
    jobs.add(chunks.size() > 1 ? chunk.size : 0, [=] {
      decompress(algorithm, data.slice(chunk.offset, chunk.storedSize), next, chunk.size);
      return std::string();
    });
    next += chunk.size;
  }
  jobs.finish();
  return decoded;
}

/// The two layouts spell this key differently.
std::string_view algorithmKey(const Json &description) {
  return description.find("compression_algo") ? "compression_algo" : "compress_algo";
}

/// Either pair of members will do, so that a damaged description is reported and not passed over.
bool describesTensor(const Json &value) {
  auto has = [&](std::string_view text, std::string_view list) {
    return value.find(text) && value[text].isString() && value.find(list) && value[list].isArray();
  };
  return has("endian", "indices") || has(algorithmKey(value), "shape");
}

TensorEntry describe(const std::string &name, const Json &description, const InputFile &data) {
  Extents shape = description["shape"].asInts();
  if (const Json *scalar = description.find(scalarKey); scalar && scalar->asBool())
    shape.clear();
  TensorEntry entry{.name = name, .layout = TensorLayout::rowMajor(std::move(shape))};
  const std::string &typeName = description["dtype"].asString();
  const std::optional<DType> type = parseDType(typeName);
  if (!type) {
    entry.unsupported = "of the type " + quote(typeName);
    return entry;
  }
  entry.dtype = *type;

  const std::string &algorithmName = description[algorithmKey(description)].asString();
  const auto *found = std::ranges::find(algorithmNames, algorithmName);
  if (found == algorithmNames.end())
    throw Error("the compression " + quote(algorithmName) + " is unknown");
  const auto algorithm = static_cast<Algorithm>(found - algorithmNames.begin());
  const std::string &endian = description["endian"].asString();
  if (endian != "Little" && endian != "Big" && endian != "Native")
    throw Error("the byte order " + quote(endian) + " is unknown");

  const int64_t bytes = byteCount(*type, elementCount(entry.shape()));
  const std::vector<Chunk> chunks = readChunks(description["indices"], data, algorithm, bytes);
  if (algorithm == Algorithm::None && !chunks.empty() &&
      chunks.back().offset + chunks.back().size - chunks[0].offset == bytes) {
    entry.storage = LazyStorage::inRange(data.slice(chunks[0].offset, bytes), endian == "Big");
    return entry;
  }
  auto decode = [=] {
    return inTensor(name, [&] { return decodeChunks(chunks, data, algorithm, bytes); });
  };
  entry.storage = LazyStorage::encoded(data, bytes, decode, endian == "Big");
  return entry;
}

std::string describeOther(const Json &value) {
  if (value.isString())
    return quote(value.asString());
  if (value.isInt())
    return std::to_string(value.asInt());
  if (value.isNumber())
    return formatNumber(value.asNumber());
  if (value.isBool())
    return value.asBool() ? "True" : "False";
  return value.isNull() ? "None" : "[...]";
}

/// Names the tensors of an index by their paths.
class IndexWalker {
public:
  IndexWalker(InputFile data, TensorFile &out) : data(std::move(data)), out(out) {}

  /// With `listed`, what is no tensor is kept as an other value.
  void visit(const Json &value, const std::string &name, bool listed = true) {
    if ((nameBytes += name.size()) > limits::nameBytes)
      throw Error("its names are over the limit of " + formatBytes(limits::nameBytes));
    const size_t tensorsBefore = out.tensors().size();
    if (describesTensor(value))
      out.add(inTensor(name, [&] { return describe(name, value, data); }));
    else
      visitChildren(value, name + ".", listed);
    if (listed && !value.isObject() && out.tensors().size() == tensorsBefore)
      out.addOtherValue(name, describeOther(value));
  }

  void visitChildren(const Json &value, const std::string &prefix, bool listed = true) {
    if (value.isObject())
      for (const auto &[key, member] : value.asObject())
        visit(member, prefix + key, listed);
    for (size_t i = 0; value.isArray() && i < value.asArray().size(); ++i)
      visit(value.asArray()[i], prefix + std::to_string(i), false);
  }

private:
  InputFile data;
  TensorFile &out;
  size_t nameBytes = 0;
};

/// Divides as Hpt does, whose reader relies on all chunks but the last having one size. The last
/// holds the rows that are left over, even if there are none.
std::vector<Chunk> planChunks(const PendingTensor &tensor) {
  const Extents &shape = tensor.source.shape();
  const int64_t bytes = tensor.byteSize();
  if (bytes == 0)
    return {Chunk{}};
  const int64_t rowBytes = (shape.empty() ? 1 : shape.back()) * elementSize(tensor.dtype);
  const int64_t rows = bytes / rowBytes;
  const int64_t rowsPerChunk =
      bytes < chunkLimit ? rows : std::max<int64_t>(1, (chunkLimit - 1) / rowBytes);
  std::vector<Chunk> chunks;
  for (int64_t row = 0; row <= rows; row += rowsPerChunk)
    chunks.push_back({.firstRow = row, .size = std::min(rowsPerChunk, rows - row) * rowBytes});
  return chunks;
}

void writeChunks(const PendingTensor &pending, std::vector<Chunk> &chunks, TensorOutput &output) {
  const Tensor tensor = output.load(pending);
  const OutputFile &file = output.file;
  // An aligned start lets a reader map the tensor.
  if (!pending.compression.enabled())
    output.then([&output, width = elementSize(pending.dtype)] {
      output.file.write(std::string(-output.file.size() % width, '\0'));
    });
  ElementRange range{&tensor, pending.dtype};
  for (Chunk &chunk : chunks) {
    range.first += range.count;
    range.count = chunk.size / elementSize(pending.dtype);
    output.then([&chunk, &file] { chunk.offset = std::ssize(file); });
    output.writeStream(pending.compression, "", range);
    output.then([&chunk, &file] { chunk.storedSize = std::ssize(file) - chunk.offset; });
  }
}

std::string encodeIndexEntry(const PendingTensor &tensor, const std::vector<Chunk> &chunks) {
  std::string indices;
  for (const Chunk &chunk : chunks)
    indices += (indices.empty() ? "" : ",") +
               jsonList({chunk.firstRow, chunk.offset, chunk.storedSize, chunk.size});
  const std::string name = jsonString(tensor.source.name);
  const bool isScalar = tensor.source.shape().empty();
  const TensorLayout layout = TensorLayout::rowMajor(isScalar ? Extents{1} : tensor.source.shape());
  return name + ":{\"begin\":" + std::to_string(chunks[0].offset) + ",\"name\":" + name +
         ",\"shape\":" + jsonList(layout.shape) + ",\"strides\":" + jsonList(layout.strides) +
         ",\"size\":" + std::to_string(elementCount(layout.shape)) +
         ",\"dtype\":" + jsonString(dtypeName(tensor.dtype)) + ",\"compress_algo\":" +
         jsonString(algorithmNames[static_cast<size_t>(tensor.compression.algorithm)]) +
         ",\"endian\":\"Little\",\"indices\":[" + indices + "]" +
         (isScalar ? "," + jsonString(scalarKey) + ":true}" : "}");
}

} // namespace

void readFtz(const InputFile &file, TensorFile &out) {
  const std::string field = file.slice(magic.size(), offsetPlaces).head(offsetPlaces);
  const char *end = field.data() + field.size();
  uint64_t indexOffset = 0;
  const auto [stop, error] = std::from_chars(
      field.data() + std::min(field.find_first_not_of(' '), field.size()), end, indexOffset);
  if (stop != end || error != std::errc())
    throw Error("the offset of its index is not a number, so the save did not finish");
  if (indexOffset >= file.size())
    throw Error("it is truncated: its index at offset " + std::to_string(indexOffset) +
                " is outside the file; copy or download it again");

  const Json index = Json::parse(file.load(indexOffset, file.size() - indexOffset).view());
  if (!index.isObject() && !index.isArray())
    throw Error("its index is a single value, so the file is damaged");
  IndexWalker walker(file.slice(0, indexOffset), out);
  if (describesTensor(index))
    walker.visit(index, bareTensorName);
  else
    walker.visitChildren(index, "");
}

void writeFtz(const PendingTensors &tensors, TensorOutput &output) {
  output.write(std::string(magic) + std::string(offsetPlaces, ' '));
  std::vector<std::vector<Chunk>> chunks(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) {
    chunks[i] = planChunks(tensors[i]);
    writeChunks(tensors[i], chunks[i], output);
  }
  output.finish();

  OutputFile &file = output.file;
  const std::string indexOffset = std::to_string(file.size());
  file.write("{");
  for (size_t i = 0; i < tensors.size(); ++i)
    file.write((i > 0 ? "," : "") + encodeIndexEntry(tensors[i], chunks[i]));
  file.write("}");
  file.overwrite(magic.size() + offsetPlaces - indexOffset.size(), indexOffset);
}

} // namespace tcc
