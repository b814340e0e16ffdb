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

  /// The tensor or parameter that `value` would rebuild, without a name; nothing for other values.
  std::optional<TensorEntry> asTensor(const pickle::Value &value) const;

private:
  pickle::Document document;
  Resolver resolve;
};

} // namespace tcc
