#pragma once

#include "runtime/io/TensorFile.h"

#include <optional>

/// Files of arrays with one row per sample.
namespace tcc {

/// FILE, or FILE:NAME for one of its tensors.
struct ArrayPath {
  explicit ArrayPath(const std::string &text);

  /// Nothing unless it is a tensor file.
  std::optional<TensorFile> tryOpen() const;

  std::string file;
  std::string name;
};

/// The tensor of a file with several that holds labels, going by its name; or null.
const TensorEntry *findLabels(const TensorFile &file, size_t inputCount);

} // namespace tcc
