// Copies an ONNX model field by field, so that whatever we do not know of stays as it is. Tensors
// that were in external files go into one beside the new model.
#include "runtime/io/ModelRewriting.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <charconv>
#include <filesystem>
#include <map>
#include <optional>

namespace tcc {
namespace {

namespace fs = std::filesystem;
using protozero::pbf_reader;
using protozero::pbf_writer;

enum class Message { Model, Function, Graph, Node, Attribute, SparseTensor, Initializer, Tensor };

/// The fields of onnx.proto that lead to tensors.
const std::map<std::pair<Message, uint32_t>, Message> parts = {
    {{Message::Model, 7}, Message::Graph},
    {{Message::Model, 25}, Message::Function},
    {{Message::Function, 7}, Message::Node},
    {{Message::Graph, 1}, Message::Node},
    {{Message::Graph, 5}, Message::Initializer},
    {{Message::Graph, 15}, Message::SparseTensor},
    {{Message::Node, 5}, Message::Attribute},
    {{Message::Attribute, 5}, Message::Tensor},
    {{Message::Attribute, 6}, Message::Graph},
    {{Message::Attribute, 10}, Message::Tensor},
    {{Message::Attribute, 11}, Message::Graph},
    {{Message::Attribute, 22}, Message::SparseTensor},
    {{Message::SparseTensor, 1}, Message::Tensor},
    {{Message::SparseTensor, 2}, Message::Tensor},
};

/// The fields of a TensorProto.
enum : uint32_t {
  Dims = 1,
  DataType = 2,
  FloatData = 4,
  Int32Data = 5,
  Int64Data = 7,
  Name = 8,
  RawData = 9,
  DoubleData = 10,
  ExternalData = 13,
  DataLocation = 14,
};

const std::map<int64_t, DType> elementTypes = {
    {1, DType::F32}, {2, DType::U8},   {3, DType::I8},   {5, DType::I16},  {6, DType::I32},
    {7, DType::I64}, {9, DType::Bool}, {10, DType::F16}, {11, DType::F64}, {16, DType::BF16}};

struct Field {
  uint32_t number;
  /// With its tag.
  std::string_view whole;
  std::optional<std::string_view> bytes;
  int64_t integer = 0;
};

std::vector<Field> fieldsOf(std::string_view message) {
  std::vector<Field> fields;
  const char *start = message.data();
  for (pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field &field = fields.emplace_back(Field{reader.tag()});
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.integer = reader.get_int64();
    } else {
      reader.skip();
    }
    const char *end = message.data() + message.size() - reader.length();
    field.whole = {std::exchange(start, end), end};
  }
  return fields;
}

struct TensorProto {
  explicit TensorProto(std::string_view message) {
    for (const Field &field : fieldsOf(message)) {
      const std::string_view bytes = field.bytes.value_or("");
      if (field.number == Dims && !field.bytes)
        shape.push_back(field.integer);
      for (const char *at = bytes.data(), *end = at + bytes.size();
           field.number == Dims && at < end;)
        shape.push_back(protozero::decode_varint(&at, end));
      if (field.number == DataType && elementTypes.contains(field.integer))
        dtype = elementTypes.at(field.integer);
      if (field.number == Name)
        name = bytes;
      if (field.number == DataLocation)
        isExternal = field.integer == 1;
      if (const auto pair = fieldsOf(field.number == ExternalData ? bytes : ""); pair.size() == 2)
        external[pair[0].bytes.value_or("")] = pair[1].bytes.value_or("");
      if (!std::ranges::count(dataFields, field.number))
        description += field.whole;
    }
  }

  uint64_t externalNumber(std::string_view key, uint64_t otherwise) {
    std::from_chars(external[key].begin(), external[key].end(), otherwise);
    return otherwise;
  }

  static constexpr uint32_t dataFields[] = {FloatData,  Int32Data,    Int64Data,   RawData,
                                            DoubleData, ExternalData, DataLocation};
  std::string name;
  Extents shape;
  std::optional<DType> dtype;
  bool isExternal = false;
  std::map<std::string_view, std::string_view> external;
  /// Every field that is not about the elements.
  std::string description;
};

class Rewriter {
public:
  Rewriter(const InputFile &original, const std::vector<TensorEntry> &weights, std::string path)
      : original(original), path(std::move(path)) {
    for (const TensorEntry &weight : weights)
      waiting[weight.name] = &weight;
  }

  void write() {
    OutputFile file(path);
    file.write(rewrite(Message::Model, original.loadAll().view(), 0));
    for (const auto &[name, weight] : waiting)
      checkReplaceable(*weight, nullptr);
    if (dataFile)
      OutputFile::commitTogether({&*dataFile, &file});
    else
      file.commit();
  }

private:
  std::string rewrite(Message kind, std::string_view message, int depth) {
    constexpr int deepestNesting = 400, mainInitializerDepth = 2;
    if (depth > deepestNesting)
      throw Error("its graphs are nested too deeply");
    if (kind == Message::Initializer || kind == Message::Tensor)
      return rewriteTensor(message, kind == Message::Initializer && depth == mainInitializerDepth);
    std::string out;
    for (const Field &field : fieldsOf(message)) {
      if (const auto part = parts.find({kind, field.number}); part != parts.end() && field.bytes)
        pbf_writer(out).add_message(field.number, rewrite(part->second, *field.bytes, depth + 1));
      else
        out += field.whole;
    }
    return out;
  }

  std::string rewriteTensor(std::string_view message, bool mayBeWeight) {
    TensorProto tensor(message);
    const auto weight = mayBeWeight ? waiting.find(tensor.name) : waiting.end();
    if (weight == waiting.end())
      return tensor.isExternal ? withData(tensor, readExternal(tensor).view())
                               : std::string(message);
    checkReplaceable(*weight->second, tensor.dtype ? &tensor.shape : nullptr);
    const Tensor values = weight->second->load().contiguous(*tensor.dtype);
    waiting.erase(weight);
    return withData(tensor, {values.data(), size_t(values.byteSize())});
  }

  Bytes readExternal(TensorProto &tensor) const {
    const InputFile file = InputFile::open(dataPath(tensor.external["location"]));
    const uint64_t offset = tensor.externalNumber("offset", 0);
    const uint64_t size =
        tensor.dtype ? byteCount(*tensor.dtype, elementCount(tensor.shape)) : file.size() - offset;
    return file.load(offset, tensor.externalNumber("length", size));
  }

  /// A link may lead only into the folder that the model is named in, or really lies in.
  std::string dataPath(std::string_view location) const {
    std::error_code error;
    const std::string named = pathBeside(original.name(), location);
    const fs::path real = fs::weakly_canonical(named, error);
    const fs::path model = fs::absolute(original.name(), error);
    for (const fs::path &folder :
         {fs::canonical(model.parent_path(), error), fs::canonical(model, error).parent_path()})
      if (!folder.empty() && std::ranges::mismatch(folder, real).in1 == folder.end())
        return named;
    throw Error(quote(location) + " is a link that leads out of the model's folder");
  }

  std::string withData(const TensorProto &tensor, std::string_view data) {
    std::string out = tensor.description;
    pbf_writer writer(out);
    if (!tensor.isExternal) {
      writer.add_bytes(RawData, data.data(), data.size());
      return out;
    }
    if (!dataFile)
      dataFile.emplace(path + ".data");
    dataFile->write(std::string(-dataFile->size() % 64, '\0'));
    auto addEntry = [&](const char *key, const std::string &value) {
      pbf_writer entry(writer, ExternalData);
      entry.add_string(1, key);
      entry.add_string(2, value);
    };
    addEntry("location", fs::path(dataFile->name()).filename());
    addEntry("offset", std::to_string(dataFile->size()));
    addEntry("length", std::to_string(data.size()));
    writer.add_enum(DataLocation, 1);
    dataFile->write(data);
    return out;
  }

  const InputFile &original;
  std::string path;
  std::map<std::string, const TensorEntry *> waiting;
  std::optional<OutputFile> dataFile;
};

} // namespace

void rewriteOnnxModel(const InputFile &original, const std::vector<TensorEntry> &weights,
                      const std::string &path) {
  try {
    Rewriter(original, weights, path).write();
  } catch (const protozero::exception &) {
    throw Error("the ONNX model is truncated or damaged; download or export it again");
  }
}

} // namespace tcc
