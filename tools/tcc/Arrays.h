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

/// Reads rows of an array in any order. Unless it is compressed or strided, it stays in its file.
class ArrayRows {
public:
  ArrayRows(const TensorEntry &entry, int64_t count);

  void read(int64_t row, DType as, void *out) const;

  int64_t count;
  int64_t rowSize;

private:
  TensorEntry entry;
  std::optional<Tensor> whole;
};

} // namespace tcc
