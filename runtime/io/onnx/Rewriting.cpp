// Replaces tensors in an ONNX model and copies all other bytes, so that whatever we do not know of
// stays as it is. Tensors that were in external files go into one beside the new model.
#include "runtime/io/ModelRewriting.h"
#include "runtime/io/onnx/ExternalFiles.h"
#include "runtime/io/onnx/Proto.h"
#include "runtime/io/onnx/Wire.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <filesystem>
#include <map>

namespace tcc::onnx {
namespace {

using protozero::pbf_writer;

/// The fields of a TensorProto that hold its elements, or say where they are.
constexpr uint32_t rawDataField = 9, externalDataField = 13, dataLocationField = 14;
constexpr uint32_t dataFields[] = {4, 5, 7, 10, rawDataField, externalDataField, dataLocationField};

/// Copies the fields of a message, but for those that `replace(field, out)` returns true for.
std::string copyFields(std::string_view message, const auto &replace) {
  std::string out;
  size_t start = 0;
  forEachField(message, [&](Field &field, uint32_t) {
    const bool isReplaced = replace(field, out);
    const size_t end = message.size() - field.finish();
    if (!isReplaced)
      out += message.substr(start, end - start);
    start = end;
  });
  return out;
}

class Rewriter {
public:
  Rewriter(const InputFile &original, std::string path)
      : original(original), path(std::move(path)) {}

  void write(const std::vector<TensorEntry> &weights) {
    OutputFile file(path);
    const Bytes content = original.loadAll();
    const ModelProto model = parseModel(content.view());
    findChanges(model, weights);
    file.write(rewrite(content.view()));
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

  void findChanges(const ModelProto &model, const std::vector<TensorEntry> &weights) {
    for (const TensorProto &tensor : model.externalTensors)
      changes[tensor.message.data()] = {&tensor, nullptr};
    std::map<Name, const TensorProto *> initializers;
    for (const TensorProto &tensor : model.graph.initializers)
      initializers.emplace(tensor.name, &tensor);
    for (const TensorEntry &weight : weights) {
      const TensorProto *tensor = initializers[weight.name];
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
      return withData(tensor, {values.data(), size_t(values.byteSize())});
    }
    return withData(tensor, readExternal(tensor).view());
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

  std::string withData(const TensorProto &tensor, std::string_view data) {
    std::string out = copyFields(tensor.message, [](Field &field, std::string &) {
      return std::ranges::count(dataFields, field.number()) > 0;
    });
    pbf_writer writer(out);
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

void tcc::rewriteOnnxModel(const InputFile &original, const std::vector<TensorEntry> &weights,
                           const std::string &path) {
  onnx::Rewriter(original, path).write(weights);
}
