#pragma once

#include "dialect/Types.h"

namespace tcc {

/// Where a tensor's elements lie in a buffer, counted in elements.
template <typename Number, typename List, typename ListRef>
struct BasicLayout {
  List shape;
  List strides;
  Number offset = 0;

  static BasicLayout rowMajor(ListRef shape);
  /// Dense, with the dimensions in `order` from outermost to innermost.
  static BasicLayout inOrder(ListRef shape, Dims order);

  bool isRowMajor() const;
  /// Whether a vector can be loaded along `dim`.
  bool stepsByOne(int64_t dim) const {
    return shape[dim] == 1 || strides[dim] == 0 || strides[dim] == 1;
  }
  /// The distance from the first element to just past the last.
  Number span() const;
  /// The dimension with the smallest step through memory, or -1 if all elements are one.
  int64_t innermostDim() const;
  /// The dimensions from outermost to innermost. One that takes no step follows its predecessor.
  Shape order() const;

  BasicLayout transposed(Dims permutation) const;
  BasicLayout sliced(int64_t dim, Number start, Number size, int64_t step = 1) const;
  BasicLayout broadcastTo(ListRef wider) const;
  /// Fails if no strides give the new shape without moving the elements.
  std::optional<BasicLayout> reshaped(ListRef other) const;
};

using Layout = BasicLayout<int64_t, Shape, Dims>;
/// The same for a tensor that may have run-time extents.
using OpenLayout = BasicLayout<Extent, Sizes, const Sizes &>;

inline OpenLayout opened(const Layout &layout) {
  return {layout.shape, layout.strides, layout.offset};
}
/// Throws `OpenExtentError` if it has run-time extents.
inline Layout fixedLayout(const OpenLayout &layout) {
  return {layout.shape.fixed(), layout.strides.fixed(), layout.offset.fixed()};
}

} // namespace tcc
