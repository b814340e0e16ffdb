// Replaces tensors in an ONNX model and copies all other bytes, so that whatever we do not know of
// stays as it is. Tensors that were in external files go into one beside the new model.
#include "runtime/io/Hints.h"
#include "runtime/io/ModelRewriting.h"
#include "runtime/io/onnx/ExternalFiles.h"
#include "runtime/io/onnx/Metadata.h"
#include "runtime/io/onnx/Proto.h"
#include "runtime/io/onnx/Wire.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

namespace tcc::onnx {
namespace {

using protozero::pbf_writer;

/// The fields of a TensorProto that hold its shape and its elements, or say where those are.
constexpr uint32_t dimsField = 1, rawDataField = 9, externalDataField = 13, dataLocationField = 14;
constexpr uint32_t dataFields[] = {dimsField,        4, 5, 7, 10, rawDataField, externalDataField,
                                   dataLocationField};

/// The last `dim_value` of `from` in an output's shape becomes `to`. `path` has the fields that
/// lead to it.
std::string resizeLast(std::string_view message, std::span<const uint32_t> path, int64_t from,
                       int64_t to) {
  bool isDone = false;
  std::vector<std::string> parts;
  forEachField(message, [&](Field &field, uint32_t number) {
    if (number == path[0] && path.size() > 1)
      parts.emplace_back(field.bytes());
  });
  if (path.size() == 1)
    return copyFields(message, [&](Field &field, std::string &out) {
      if (field.number() != path[0] || field.integer() != from)
        return false;
      pbf_writer(out).add_int64(path[0], to);
      return true;
    });
  for (auto part = parts.rbegin(); part != parts.rend() && !isDone; ++part) {
    std::string resized = resizeLast(*part, path.subspan(1), from, to);
    isDone = std::exchange(*part, resized) != resized;
  }
  return copyFields(message, [&, next = parts.begin()](Field &field, std::string &out) mutable {
    if (field.number() == path[0])
      pbf_writer(out).add_message(path[0], *next++);
    return field.number() == path[0];
  });
}

/// The shapes that the file records between its inputs and outputs go, since some no longer hold.
std::string withClasses(std::string_view model, ClassCounts classes) {
  constexpr uint32_t graphField = 7, outputField = 12, valueInfoField = 13;
  constexpr uint32_t toExtent[] = {2, 1, 2, 1, 1};
  return copyFields(model, [&](Field &graph, std::string &out) {
    if (graph.number() != graphField)
      return false;
    bool isFirst = true;
    pbf_writer(out).add_message(
        graphField, copyFields(graph.bytes(), [&](Field &field, std::string &inner) {
          if (field.number() != outputField || !std::exchange(isFirst, false))
            return field.number() == valueInfoField;
          pbf_writer(inner).add_message(
              outputField, resizeLast(field.bytes(), toExtent, classes.before, classes.after));
          return true;
        }));
    return true;
  });
}

class Rewriter {
public:
  Rewriter(const InputFile &original, std::string path)
      : original(original), path(std::move(path)) {}

  void write(const ModelChanges &wanted) {
    OutputFile file(path);
    const Bytes content = original.loadAll();
    const ModelProto model = parseModel(content.view());
    findChanges(model, wanted);
    std::string bytes = rewrite(content.view());
    if (wanted.classes)
      bytes = withClasses(bytes, *wanted.classes);
    file.write(wanted.hints ? withMetadata(bytes, hintsKey, *wanted.hints) : bytes);
    if (dataFile)
      OutputFile::commitTogether({&*dataFile, &file});
    else
      file.commit();
  }

private:
  struct Change {
    const TensorProto *tensor;
    /// Null if the tensor only moves to the new data file.
    const TensorEntry *weight;
  };

  void findChanges(const ModelProto &model, const ModelChanges &wanted) {
    for (const TensorProto &tensor : model.externalTensors)
      changes[tensor.message.data()] = {&tensor, nullptr};
    std::map<Name, const TensorProto *> initializers;
    for (const TensorProto &tensor : model.graph.initializers)
      initializers.emplace(tensor.name, &tensor);
    for (const TensorEntry &weight : wanted.weights) {
      const TensorProto *tensor = initializers[weight.name];
      if (!wanted.classes)
        checkReplaceable(weight, tensor && findType(tensor->type) ? &tensor->dims : nullptr);
      if (tensor)
        changes[tensor->message.data()] = {tensor, &weight};
    }
  }

  /// Enters just the fields that have a changed tensor in them.
  std::string rewrite(std::string_view message) {
    return copyFields(message, [&](Field &field, std::string &out) {
      if (!field.holdsBytes())
        return false;
      const std::string_view part = field.bytes();
      const auto next = changes.lower_bound(part.data());
      if (next == changes.end() || next->first >= part.data() + part.size())
        return false;
      pbf_writer(out).add_message(field.number(),
                                  next->first == part.data() ? apply(next->second) : rewrite(part));
      return true;
    });
  }

  std::string apply(const Change &change) {
    const TensorProto &tensor = *change.tensor;
    if (const std::optional<DType> dtype = findType(tensor.type); change.weight && dtype) {
      const Tensor values = change.weight->load().contiguous(*dtype);
      return withData(tensor, values.shape(), {values.data(), size_t(values.byteSize())});
    }
    return withData(tensor, tensor.dims, readExternal(tensor).view());
  }

  Bytes readExternal(const TensorProto &tensor) const {
    const ExternalData external = tensor.external.value_or(ExternalData());
    try {
      const InputFile file = InputFile::open(resolveExternal(original.name(), external.location));
      const uint64_t offset = parseByteCount(external.offset, 0);
      const std::optional<DType> dtype = findType(tensor.type);
      const uint64_t size =
          dtype ? byteCount(*dtype, elementCount(tensor.dims)) : file.size() - offset;
      return file.load(offset, parseByteCount(external.length, size));
    } catch (const Error &error) {
      throw Error("tensor " + quote(tensor.name) + ": " + error.what());
    }
  }

  std::string withData(const TensorProto &tensor, const Extents &shape, std::string_view data) {
    std::string out = copyFields(tensor.message, [](Field &field, std::string &) {
      return std::ranges::count(dataFields, field.number()) > 0;
    });
    pbf_writer writer(out);
    for (int64_t extent : shape)
      writer.add_int64(dimsField, extent);
    if (!tensor.external) {
      writer.add_bytes(rawDataField, data.data(), data.size());
      return out;
    }
    if (!dataFile)
      dataFile.emplace(path + ".data");
    dataFile->write(std::string(-dataFile->size() % 64, '\0'));
    auto addEntry = [&](const char *key, const std::string &value) {
      pbf_writer entry(writer, externalDataField);
      entry.add_string(1, key);
      entry.add_string(2, value);
    };
    addEntry("location", std::filesystem::path(dataFile->name()).filename());
    addEntry("offset", std::to_string(dataFile->size()));
    addEntry("length", std::to_string(data.size()));
    writer.add_enum(dataLocationField, 1);
    dataFile->write(data);
    return out;
  }

  const InputFile &original;
  std::string path;
  /// By where the tensor's message starts in the file.
  std::map<const char *, Change> changes;
  std::optional<OutputFile> dataFile;
};

} // namespace
} // namespace tcc::onnx

void tcc::rewriteOnnxModel(const InputFile &original, const ModelChanges &changes,
                           const std::string &path) {
  onnx::Rewriter(original, path).write(changes);
}
