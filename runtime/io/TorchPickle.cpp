#include "runtime/io/TorchPickle.h"

#include "runtime/io/LazyStorage.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace tcc {
namespace {

using pickle::Kind;
using pickle::Value;

/// The first ten are in the order of DType.
constexpr std::array<TorchStorageType, 24> storageTypes = {{
    {"BoolStorage", "bool", 1},
    {"ByteStorage", "uint8", 1},
    {"CharStorage", "int8", 1},
    {"ShortStorage", "int16", 2},
    {"IntStorage", "int32", 4},
    {"LongStorage", "int64", 8},
    {"HalfStorage", "float16", 2},
    {"BFloat16Storage", "bfloat16", 2},
    {"FloatStorage", "float32", 4},
    {"DoubleStorage", "float64", 8},
    {"UntypedStorage", "uint8", 1},
    {"ComplexFloatStorage", "complex64", 8},
    {"ComplexDoubleStorage", "complex128", 16},
    {"QInt8Storage", "qint8", 1},
    {"QUInt8Storage", "quint8", 1},
    {"QInt32Storage", "qint32", 4},
    {"QUInt4x2Storage", "quint4x2", 1},
    {"QUInt2x4Storage", "quint2x4", 1},
    // Only TorchScript writes these.
    {"Float8_e4m3fnStorage", "float8_e4m3fn", 1},
    {"Float8_e4m3fnuzStorage", "float8_e4m3fnuz", 1},
    {"Float8_e5m2Storage", "float8_e5m2", 1},
    {"Float8_e5m2fnuzStorage", "float8_e5m2fnuz", 1},
    {"Float8_e5m3fnuStorage", "float8_e5m3fnu", 1},
    {"Float8_e8m0fnuStorage", "float8_e8m0fnu", 1},
}};

std::string_view lastComponent(std::string_view name) { return name.substr(name.rfind('.') + 1); }

Extents extentsOf(const Value &value) {
  return (value.isObject("torch.Size") ? (*value.arguments)[0] : value).asInts();
}

bool isTrue(const Value &value) { return value.kind == Kind::Bool && value.integer != 0; }

TensorEntry unsupported(std::string kind, Extents shape = {}) {
  return {.layout = {.shape = std::move(shape)}, .unsupported = std::move(kind)};
}

/// The kinds of tensor that are more than a strided view.
std::optional<TensorEntry> rebuildUnsupported(std::string_view function, const Value &arguments) {
  if (function == "_rebuild_sparse_tensor") {
    // The size follows the indices and the values, which are two or three tensors.
    const Value &data = arguments[1];
    const bool isThird = data[2].isSequence() || data[2].isObject("torch.Size");
    return unsupported("sparse", extentsOf(data[isThird ? 2 : 3]));
  }
  if (function == "_rebuild_qtensor")
    return unsupported("quantized", extentsOf(arguments[2]));
  if (function == "_rebuild_meta_tensor_no_storage")
    return unsupported("meta", extentsOf(arguments[1]));
  if (function == "_rebuild_wrapper_subclass")
    return unsupported("a tensor subclass", extentsOf(arguments[2]));
  if (function == "_rebuild_nested_tensor" || function == "_rebuild_njt")
    return unsupported("nested");
  if (function.starts_with("_rebuild_sparse"))
    return unsupported("sparse");
  if (function.starts_with("_rebuild_"))
    return unsupported("made by " + std::string(function.substr(0, 60)));
  return std::nullopt;
}

bool isBigEndian(const ZipArchive &archive) {
  if (!archive.contains("byteorder"))
    return false;
  const Bytes order = archive.read("byteorder");
  if (order.view() != "little" && order.view() != "big")
    throw Error("its byte order " + quote(order.view()) + " is unknown");
  return order.view() == "big";
}

} // namespace

const TorchStorageType &TorchStorageType::of(const Value &storageClass) {
  const auto *found = std::ranges::find(storageTypes, lastComponent(storageClass.text),
                                        &TorchStorageType::className);
  if (found == storageTypes.end())
    throw Error("the storage type " + describe(storageClass) + " is unknown");
  return *found;
}

const TorchStorageType &TorchStorageType::of(DType type) {
  return storageTypes[static_cast<size_t>(type)];
}

int64_t TorchStorageType::byteCount(int64_t count) const {
  int64_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, elementSize, &bytes))
    throw Error("the size of a storage of " + std::to_string(count) +
                " elements is negative or overflows");
  return bytes;
}

TensorEntry TorchStorageType::wholeOf(std::shared_ptr<LazyStorage> storage) const {
  TensorEntry entry{.layout = TensorLayout::rowMajor({storage->byteSize() / elementSize})};
  entry.setType(typeName);
  entry.storage = std::move(storage);
  return entry;
}

TorchPickle TorchPickle::fromZip(const ZipArchive &archive, const std::string &record) {
  return inFile(archive.file().name(), [&] {
    pickle::Document document(archive.read(record + ".pkl"));
    auto resolve = [archive, record, bigEndian = isBigEndian(archive),
                    storages = std::unordered_map<const void *, LazyStorage::Ptr>()](
                       const Value &id) mutable -> std::optional<TensorEntry> {
      if (!id.isSequence() || id[0].text != "storage")
        return std::nullopt;
      const TorchStorageType &type = TorchStorageType::of(id[1]);
      const ZipArchive::Entry &entry = archive.at(record + "/" + std::string(id[2].asString()));
      const int64_t bytes = type.byteCount(id[4].asInt());
      if (entry.size / type.elementSize != id[4].asInt())
        throw Error("its storage should have a size of " + countedNoun(bytes, "byte") +
                    ", but the zip entry " + quote(entry.name) + " has " +
                    std::to_string(entry.size) + ", so the file is truncated or damaged");
      LazyStorage::Ptr &storage = storages[&entry];
      if (!storage)
        storage =
            LazyStorage::inZip(archive, entry, 0, static_cast<int64_t>(entry.size), bigEndian);
      return type.wholeOf(storage);
    };
    return TorchPickle(std::move(document), std::move(resolve));
  });
}

/// From (storage, offset, size, stride).
TensorEntry TorchPickle::rebuildView(const Value &arguments) const {
  std::optional<TensorEntry> entry;
  if (arguments[0].kind == Kind::PersistentId)
    entry = resolve(*arguments[0].arguments);
  if (!entry)
    throw Error("its storage is " + describe(arguments[0]));
  int64_t offset = 0;
  if (__builtin_add_overflow(entry->layout.offset, arguments[1].asInt(), &offset))
    throw Error("its offset overflows");
  entry->layout = {extentsOf(arguments[2]), extentsOf(arguments[3]), offset};
  return *entry;
}

std::optional<TensorEntry> TorchPickle::rebuildCall(std::string_view function,
                                                    const Value &arguments, int depth) const {
  if (!function.starts_with("torch."))
    return std::nullopt;
  function = lastComponent(function);

  if (function == "_rebuild_tensor")
    return rebuildView(arguments);
  if (function == "_rebuild_tensor_v2" || function == "_rebuild_tensor_v3") {
    TensorEntry entry = rebuildView(arguments);
    entry.requiresGrad = isTrue(arguments[4]);
    if (function.ends_with('3'))
      entry.setType(lastComponent(arguments[6].text));
    // The metadata, which comes last, may say that the stored values stand for their negatives.
    if (const Value *negated = arguments.items.back()->find("neg"); negated && isTrue(*negated))
      entry.unsupported = "a negated view";
    return entry;
  }
  if (function == "_rebuild_parameter" || function == "_rebuild_parameter_with_state" ||
      function == "_rebuild_device_tensor_from_cpu_tensor") {
    std::optional<TensorEntry> entry = rebuild(arguments[0], depth + 1);
    if (entry)
      entry->requiresGrad = isTrue(arguments[function.ends_with("cpu_tensor") ? 3 : 1]);
    return entry;
  }
  if (function == "_rebuild_from_type" || function == "_rebuild_from_type_v2") {
    const bool wrapsItself = lastComponent(arguments[0].text).starts_with("_rebuild_from_type");
    return wrapsItself ? std::nullopt : rebuildCall(arguments[0].text, arguments[2], depth);
  }
  return rebuildUnsupported(function, arguments);
}

std::optional<TensorEntry> TorchPickle::rebuild(const Value &value, int depth) const {
  constexpr int deepestWrapping = 8;
  if (depth > deepestWrapping)
    throw Error("its pickle is cyclic, or wraps a tensor too deeply");
  if (value.kind == Kind::PersistentId)
    return resolve(*value.arguments);
  if (value.kind != Kind::Object)
    return std::nullopt;

  // Before PyTorch 0.4, a parameter was an object with its tensor first in its state or arguments.
  if (value.text == "torch.nn.parameter.Parameter" ||
      value.text == "torch.autograd.variable.Variable") {
    const bool hasState = value.state && value.state->isSequence();
    const Value &parts = hasState ? *value.state : *value.arguments;
    std::optional<TensorEntry> entry = rebuild(parts[0], depth + 1);
    if (entry)
      entry->requiresGrad = parts.items.size() > 3 && isTrue(parts[3]);
    return entry;
  }
  return rebuildCall(value.text, *value.arguments, depth);
}

std::optional<TensorEntry> TorchPickle::asTensor(const Value &value) const {
  std::optional<TensorEntry> entry = rebuild(value, 0);
  if (entry && !entry->unsupported.empty())
    entry->storage = nullptr;
  if (entry)
    entry->checkLayout();
  return entry;
}

} // namespace tcc
