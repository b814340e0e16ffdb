#pragma once

#include "runtime/io/TensorEntry.h"

#include <optional>
#include <span>

namespace tcc {

/// A dense tensor for each input or output of a model, with a row for each sample.
using Batch = std::vector<Tensor>;

/// The same elements in another shape, which are copied only if they are not dense.
Tensor reshaped(const Tensor &tensor, Extents shape);

/// A view of `count` rows, from `first` on.
Tensor rowsOf(const Tensor &tensor, int64_t first, int64_t count);

/// The shape of one row, and that of `count` rows.
inline Extents rowShape(const Extents &shape) { return {shape.begin() + 1, shape.end()}; }
Extents shapeOfRows(int64_t count, Extents row);

/// Whether an array holds one of the shape `wanted`. Extents of 1 do not count, and it may be flat.
bool fitsShape(const Extents &given, const Extents &wanted);

/// The number of rows that all of the tensors have. Throws `Error` if they differ.
int64_t countSamples(const std::vector<Tensor> &tensors);

/// The numbers of `count` consecutive samples.
std::vector<int64_t> consecutive(int64_t first, int64_t count);

/// Up to `size` of the samples, from `first` on.
std::span<const int64_t> partOf(std::span<const int64_t> samples, int64_t first, int64_t size);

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
