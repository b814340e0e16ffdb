// The format of Hpt's TensorSaver: a magic string, the offset of the index in 20 decimal places,
// independently compressed chunks of whole rows, and the index in JSON.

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
    throw Error("its shape has a size of " + countOf(bytes, "byte") + ", but its chunks hold " +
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

TensorEntry describe(const std::string &name, const Json &description, const InputFile &data) {
  TensorEntry entry{.name = name, .layout = TensorLayout::rowMajor(description["shape"].asInts())};
  const std::string &typeName = description["dtype"].asString();
  const std::optional<DType> type = parseDType(typeName);
  if (!type) {
    entry.unsupported = "of the type " + quote(typeName);
    return entry;
  }
  entry.dtype = *type;

  const std::string &algorithmName = description["compress_algo"].asString();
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
  const TensorLayout layout = TensorLayout::rowMajor(tensor.source.shape());
  return name + ":{\"begin\":" + std::to_string(chunks[0].offset) + ",\"name\":" + name +
         ",\"shape\":" + jsonList(layout.shape) + ",\"strides\":" + jsonList(layout.strides) +
         ",\"size\":" + std::to_string(elementCount(layout.shape)) +
         ",\"dtype\":" + jsonString(dtypeName(tensor.dtype)) + ",\"compress_algo\":" +
         jsonString(algorithmNames[static_cast<size_t>(tensor.compression.algorithm)]) +
         ",\"endian\":\"Little\",\"indices\":[" + indices + "]}";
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
  const InputFile data = file.slice(0, indexOffset);
  for (const auto &member : index.asObject())
    out.add(inTensor(member.first, [&] { return describe(member.first, member.second, data); }));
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
