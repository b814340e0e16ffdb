#pragma once

#include "runtime/io/Pickle.h"
#include "runtime/io/TensorEntry.h"
#include "runtime/io/ZipArchive.h"

#include <functional>
#include <optional>

namespace tcc {

/// A pickle written by PyTorch, together with the storages that it refers to.
class TorchPickle {
public:
  /// Gives what a persistent id stands for, a storage as a flat tensor; nothing for other objects.
  using Resolver = std::function<std::optional<TensorEntry>(const pickle::Value &id)>;

  TorchPickle(pickle::Document document, Resolver resolve)
      : document(std::move(document)), resolve(std::move(resolve)) {}

  /// Reads `record`.pkl, whose storages are in the folder `record`: "data", "constants" or
  /// "traced_inputs". `archive` is a `torchRoot()`.
  static TorchPickle fromZip(const ZipArchive &archive, const std::string &record);
  static TorchPickle fromLegacyStream(const InputFile &file);
  static TorchPickle fromTar(const InputFile &file);

  const pickle::Value &root() const { return document.root(); }

  size_t byteSize() const { return document.byteSize(); }

  /// The tensor or parameter that `value` would rebuild, without a name; nothing for other values.
  std::optional<TensorEntry> asTensor(const pickle::Value &value) const;

private:
  std::optional<TensorEntry> rebuild(const pickle::Value &value, int depth) const;
  std::optional<TensorEntry> rebuildCall(std::string_view function, const pickle::Value &arguments,
                                         int depth) const;
  TensorEntry rebuildView(const pickle::Value &arguments) const;

  pickle::Document document;
  Resolver resolve;
};

/// What a storage class such as torch.FloatStorage holds.
struct TorchStorageType {
  std::string_view className;
  /// PyTorch's name for the element type.
  std::string_view typeName;
  int64_t elementSize;

  static const TorchStorageType &of(const pickle::Value &storageClass);
  static const TorchStorageType &of(DType type);

  /// Throws if the size is negative or overflows.
  int64_t byteCount(int64_t count) const;

  /// The flat tensor that is the whole of `storage`.
  TensorEntry wholeOf(std::shared_ptr<LazyStorage> storage) const;
};

} // namespace tcc
