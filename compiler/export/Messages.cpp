#include "compiler/export/Messages.h"

#include "extents/Text.h"
#include "runtime/io/Hints.h"
#include "runtime/io/onnx/Metadata.h"
#include "runtime/io/onnx/Proto.h"
#include "runtime/support/OutputFile.h"

#include "llvm/Support/Path.h"

#include <protozero/pbf_writer.hpp>

namespace tcc::onnx {
namespace {

using protozero::pbf_writer;

// The numbers of the fields, by message.
// clang-format off
namespace model { enum : uint8_t { IrVersion = 1, Producer = 2, Graph = 7, Opset = 8 }; }
namespace opset_id { enum : uint8_t { Version = 2 }; }
namespace graph { enum : uint8_t { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12 }; }
namespace node { enum : uint8_t { Input = 1, Output, Name, Op, Attribute }; }
namespace attribute { enum : uint8_t { Name = 1, Float, Int, String, Graph = 6, Ints = 8, Kind = 20 }; }
namespace tensor { enum : uint8_t { Dims = 1, Type, Name = 8, Raw, External = 13, Location }; }
namespace pair { enum : uint8_t { First = 1, Second }; }
// clang-format on

constexpr int64_t irVersion = 10;
/// Protobuf's limit, less room for the tensors' names and shapes.
constexpr int64_t mostFileBytes = INT32_MAX - (16 << 20);
/// Shapes and scalars stay in the graph, where shape inference needs them.
constexpr int64_t fewestExternalBytes = 1024;
/// A runtime can then map a large tensor, whatever its page size.
constexpr int64_t mappedBytes = 1 << 20, mappedAlignment = 64 << 10, plainAlignment = 64;

void writeSetting(pbf_writer out, const Setting &setting) {
  using Kind = AttributeProto::Kind;
  out.add_string(attribute::Name, setting.name);
  Kind kind = Kind::Ints;
  if (const auto *integer = std::get_if<int64_t>(&setting.value)) {
    kind = Kind::Int;
    out.add_int64(attribute::Int, *integer);
  } else if (const auto *real = std::get_if<float>(&setting.value)) {
    kind = Kind::Float;
    out.add_float(attribute::Float, *real);
  } else if (const auto *text = std::get_if<std::string>(&setting.value)) {
    kind = Kind::String;
    out.add_string(attribute::String, *text);
  } else if (const auto *inner = std::get_if<EncodedGraph>(&setting.value)) {
    kind = Kind::Graph;
    out.add_message(attribute::Graph, inner->fields);
  } else {
    for (int64_t number : std::get<Shape>(setting.value))
      out.add_int64(attribute::Ints, number);
  }
  out.add_int32(attribute::Kind, static_cast<int32_t>(kind));
}

void addPort(EncodedGraph &graph, uint32_t field, const std::string &name, DType dtype,
             const Sizes &shape) {
  std::string dimensions;
  for (pbf_writer list(dimensions); Extent extent : shape) {
    pbf_writer dimension(list, pair::First);
    if (extent.isFixed())
      dimension.add_int64(pair::First, extent.fixed());
    else
      dimension.add_string(pair::Second, formatExtent(extent));
  }
  pbf_writer out(graph.fields), port(out, field);
  port.add_string(pair::First, name);
  pbf_writer type(port, pair::Second), tensorType(type, pair::First);
  tensorType.add_int64(pair::First, typeCode(dtype));
  tensorType.add_message(pair::Second, dimensions);
}

/// What stands before the `size` bytes of a field.
std::string startOfField(uint32_t field, uint64_t size) {
  std::string start;
  protozero::add_varint_to_buffer(
      &start, field << 3 | static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&start, size);
  return start;
}

int64_t bytesOf(const Initializer &x) { return x.value.count() * elementSize(x.value.dtype); }

void writeElements(OutputFile &file, const Initializer &initializer) {
  HostTensor dense = initializer.value.contiguous();
  file.write({dense.elements<char>(), static_cast<size_t>(bytesOf(initializer))});
}

std::string describeTensor(const Initializer &initializer) {
  std::string fields;
  pbf_writer out(fields);
  for (int64_t extent : initializer.value.shape())
    out.add_int64(tensor::Dims, extent);
  out.add_int64(tensor::Type, typeCode(initializer.value.dtype));
  out.add_string(tensor::Name, initializer.name);
  return fields;
}

/// Writes the elements to the data file, and returns the fields that say where.
std::string storeExternally(OutputFile &data, const Initializer &initializer) {
  int64_t alignment = bytesOf(initializer) < mappedBytes ? plainAlignment : mappedAlignment;
  data.write(std::string(-data.size() % alignment, '\0'));
  std::string fields;
  pbf_writer out(fields);
  for (const auto &[key, value] :
       {std::pair("location", llvm::sys::path::filename(data.name()).str()),
        {"offset", std::to_string(data.size())},
        {"length", std::to_string(bytesOf(initializer))}}) {
    pbf_writer entry(out, tensor::External);
    entry.add_string(pair::First, key);
    entry.add_string(pair::Second, value);
  }
  out.add_enum(tensor::Location, 1);
  writeElements(data, initializer);
  return fields;
}

} // namespace

int64_t typeCode(DType dtype) {
  int64_t code = 1;
  while (findType(code) != dtype)
    ++code;
  return code;
}

void addNode(EncodedGraph &graph, const std::string &name, llvm::StringRef op,
             llvm::ArrayRef<std::string> inputs, llvm::ArrayRef<std::string> outputs,
             llvm::ArrayRef<Setting> settings) {
  pbf_writer out(graph.fields), fields(out, graph::Node);
  for (const std::string &input : inputs)
    fields.add_string(node::Input, input);
  for (const std::string &output : outputs)
    fields.add_string(node::Output, output);
  fields.add_string(node::Name, name);
  fields.add_string(node::Op, op.str());
  for (const Setting &setting : settings)
    writeSetting({fields, node::Attribute}, setting);
}

void addName(EncodedGraph &graph, const std::string &name) {
  pbf_writer(graph.fields).add_string(graph::Name, name);
}

void addInput(EncodedGraph &graph, const std::string &name, DType dtype, const Sizes &shape) {
  addPort(graph, graph::Input, name, dtype, shape);
}

void addOutput(EncodedGraph &graph, const std::string &name, DType dtype, const Sizes &shape) {
  addPort(graph, graph::Output, name, dtype, shape);
}

void writeModel(const Destination &destination, const EncodedGraph &graph,
                llvm::ArrayRef<Initializer> initializers, int64_t opset) {
  int64_t total = std::ssize(graph.fields);
  for (const Initializer &initializer : initializers)
    total += bytesOf(initializer);
  OutputFile file(destination.path);
  std::optional<OutputFile> data;
  std::vector<OutputFile *> files = {&file};
  if (destination.separateWeights || total > mostFileBytes)
    files.push_back(&data.emplace(destination.path + ".data"));

  auto isInside = [&](const Initializer &x) { return !data || bytesOf(x) < fewestExternalBytes; };
  std::vector<std::string> starts;
  uint64_t graphBytes = graph.fields.size();
  for (const Initializer &initializer : initializers) {
    uint64_t following = isInside(initializer) ? bytesOf(initializer) : 0;
    std::string fields =
        describeTensor(initializer) + (isInside(initializer) ? startOfField(tensor::Raw, following)
                                                             : storeExternally(*data, initializer));
    starts.push_back(startOfField(graph::Initializer, fields.size() + following) + fields);
    graphBytes += starts.back().size() + following;
  }

  std::string head;
  pbf_writer out(head);
  out.add_int64(model::IrVersion, irVersion);
  out.add_string(model::Producer, "tcc");
  pbf_writer(out, model::Opset).add_int64(opset_id::Version, opset);
  file.write(withMetadata(head, hintsKey, destination.hints) +
             startOfField(model::Graph, graphBytes));
  file.write(graph.fields);
  for (auto [start, initializer] : llvm::zip(starts, initializers)) {
    file.write(start);
    if (isInside(initializer))
      writeElements(file, initializer);
  }
  OutputFile::commitTogether(files);
}

} // namespace tcc::onnx
