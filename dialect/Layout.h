#pragma once

#include "dialect/Types.h"

namespace tcc {

/// Where a tensor's elements lie in a buffer, counted in elements.
struct Layout {
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  static Layout rowMajor(Dims shape) { return {Shape(shape), rowMajorStrides(shape)}; }
  /// Dense, with the dimensions in `order` from outermost to innermost.
  static Layout inOrder(Dims shape, Dims order);

  bool isRowMajor() const;
  /// Whether a vector can be loaded along `dim`.
  bool stepsByOne(int64_t dim) const { return shape[dim] == 1 || strides[dim] <= 1; }
  /// The distance from the first element to just past the last.
  int64_t span() const;
  /// The dimension with the smallest step through memory, or -1 if all elements are one.
  int64_t innermostDim() const;
  /// The dimensions from outermost to innermost. One that takes no step follows its predecessor.
  Shape order() const;

  Layout transposed(Dims permutation) const;
  Layout sliced(int64_t dim, int64_t start, int64_t size, int64_t step = 1) const;
  Layout broadcastTo(Dims wider) const;
  /// Fails if no strides give the new shape without moving the elements.
  std::optional<Layout> reshaped(Dims other) const;
};

} // namespace tcc
