// An 8-byte length, a JSON header of that length, and the tensors' bytes without gaps.

#include "runtime/io/LazyStorage.h"
#include "runtime/io/Readers.h"
#include "runtime/io/TensorOutput.h"
#include "runtime/support/Endian.h"
#include "runtime/support/Json.h"

#include <algorithm>
#include <array>

namespace tcc {
namespace {

constexpr std::string_view metadataKey = "__metadata__";

/// In the order of DType.
constexpr std::array<std::string_view, 10> typeNames = {"BOOL", "U8",  "I8",   "I16", "I32",
                                                        "I64",  "F16", "BF16", "F32", "F64"};

/// In PyTorch's words where it has the type.
std::string describeForeignType(const std::string &name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> families = {
      {{"F8_", "float8_"}, {"F6_", "float6_"}, {"U", "uint"}, {"C", "complex"}}};
  for (const auto &[prefix, family] : families)
    if (name.starts_with(prefix)) {
      std::string text = std::string(family) + name.substr(prefix.size(), 20);
      std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
      return text;
    }
  return "of the type " + quote(name);
}

struct Placement {
  int64_t begin;
  int64_t end;
  const std::string *name;
};

TensorEntry describe(const Json &description, const InputFile &data, Placement &placement) {
  TensorEntry entry{.name = *placement.name,
                    .layout = TensorLayout::rowMajor(description["shape"].asInts())};
  const Extents offsets = description["data_offsets"].asInts();
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0])
    throw Error("its data offsets are not a range");
  if (offsets[1] > data.size())
    throw Error("its data offsets reach to " + std::to_string(offsets[1]) + ", outside the " +
                countedNoun(data.size(), "byte") + " of data, so the file is truncated or damaged");
  placement.begin = offsets[0];
  placement.end = offsets[1];

  const std::string &typeName = description["dtype"].asString();
  if (const Float8 *kind = Float8::inSafetensors(typeName)) {
    entry.setType(kind->name);
  } else if (const auto *type = std::ranges::find(typeNames, typeName); type != typeNames.end()) {
    entry.dtype = static_cast<DType>(type - typeNames.begin());
  } else {
    entry.unsupported = describeForeignType(typeName);
    return entry;
  }
  const int64_t bytes = byteCount(entry.storedType(), elementCount(entry.shape()));
  if (bytes != offsets[1] - offsets[0])
    throw Error("its shape " + formatShape(entry.shape()) + " has a size of " +
                countedNoun(bytes, "byte") + ", but its data offsets span " +
                std::to_string(offsets[1] - offsets[0]));
  entry.storage = LazyStorage::inRange(data.slice(offsets[0], bytes));
  return entry;
}

void checkDisjoint(std::vector<Placement> placements) {
  std::erase_if(placements, [](const Placement &one) { return one.begin == one.end; });
  std::ranges::sort(placements, {}, &Placement::begin);
  for (size_t i = 1; i < placements.size(); ++i)
    if (placements[i].begin < placements[i - 1].end)
      throw Error("the data offsets of " + quote(*placements[i - 1].name) + " and " +
                  quote(*placements[i].name) + " overlap, so the file is damaged");
}

void addMetadata(const Json &metadata, TensorFile &out) {
  if (!metadata.isObject())
    return;
  for (const auto &[key, value] : metadata.asObject())
    if (key != "format" && value.isString())
      out.addOtherValue(std::string(metadataKey) + "." + key, quote(value.asString()));
}

} // namespace

void readSafetensors(const InputFile &file, TensorFile &out) {
  uint64_t headerSize = 0;
  file.read(0, sizeof headerSize, &headerSize);
  if (headerSize > limits::headerBytes)
    throw Error("its header's size of " + formatBytes(headerSize) + " is over the limit of " +
                formatBytes(limits::headerBytes));
  const Json header = Json::parse(file.load(sizeof headerSize, headerSize).view());
  const uint64_t dataOffset = sizeof headerSize + headerSize;
  const InputFile data = file.slice(dataOffset, file.size() - dataOffset);

  std::vector<Placement> placements;
  for (const auto &member : header.asObject()) {
    if (member.first == metadataKey) {
      addMetadata(member.second, out);
      continue;
    }
    Placement &placement = placements.emplace_back(Placement{0, 0, &member.first});
    out.add(inTensor(member.first, [&] { return describe(member.second, data, placement); }));
  }
  checkDisjoint(std::move(placements));
}

void writeSafetensors(const PendingTensors &tensors, TensorOutput &output) {
  // The format allows no padding, so the widest elements go first to keep all of them aligned.
  std::vector<size_t> order;
  for (int64_t width : {8, 4, 2, 1})
    for (size_t i = 0; i < tensors.size(); ++i)
      if (elementSize(tensors[i].dtype) == width)
        order.push_back(i);
  Extents offsets(tensors.size());
  int64_t offset = 0;
  for (size_t i : order) {
    offsets[i] = offset;
    offset += tensors[i].byteSize();
  }

  // The transformers library refuses a file that does not name its framework.
  std::string header = "{" + jsonString(metadataKey) + R"(:{"format":"pt"})";
  for (size_t i = 0; i < tensors.size(); ++i) {
    const PendingTensor &tensor = tensors[i];
    if (tensor.source.name == metadataKey)
      throw Error("safetensors reserves the name " + quote(metadataKey));
    const std::string_view type = tensor.float8 ? tensor.float8->safetensorsName
                                                : typeNames[static_cast<size_t>(tensor.dtype)];
    header += "," + jsonString(tensor.source.name) + ":{\"dtype\":" + jsonString(type) +
              ",\"shape\":" + jsonList(tensor.source.shape()) +
              ",\"data_offsets\":" + jsonList({offsets[i], offsets[i] + tensor.byteSize()}) + "}";
  }
  header += '}';
  header.append(-header.size() % 8, ' ');

  std::string length;
  appendLittle<uint64_t>(length, header.size());
  output.write(length + header);
  for (size_t i : order)
    output.writeStream({}, "", ElementRange::all(output.load(tensors[i]), tensors[i].dtype));
}

} // namespace tcc
