#pragma once

#include "extents/Extent.h"

namespace tcc {

using Shape = llvm::SmallVector<int64_t, 6>;
using Dims = llvm::ArrayRef<int64_t>;

/// A shape, or a list of strides or positions, whose numbers may be run-time extents.
class Sizes : public llvm::SmallVector<Extent, 6> {
public:
  Sizes() = default;
  Sizes(std::initializer_list<Extent> list) : SmallVector(list) {}
  Sizes(Extent only) : SmallVector{only} {}
  template <std::integral Integer>
  Sizes(Integer only) : SmallVector{Extent(only)} {}
  template <std::ranges::range Range>
    requires std::convertible_to<std::ranges::range_value_t<Range>, Extent>
  Sizes(const Range &range) : SmallVector(range.begin(), range.end()) {}
  static Sizes repeat(size_t count, Extent value);

  bool isFixed() const;
  /// Throws `OpenExtentError` unless all are fixed.
  Shape fixed() const;
  Shape typical() const;

  Sizes takeFront(size_t count) const { return llvm::ArrayRef<Extent>(*this).take_front(count); }
  Sizes takeBack(size_t count) const { return llvm::ArrayRef<Extent>(*this).take_back(count); }
  Sizes dropFront(size_t count = 1) const {
    return llvm::ArrayRef<Extent>(*this).drop_front(count);
  }
  Sizes dropBack(size_t count = 1) const { return llvm::ArrayRef<Extent>(*this).drop_back(count); }
  Sizes with(size_t position, Extent value) const;
  Sizes followedBy(const Sizes &more) const;
  Sizes permuted(Dims order) const;

  /// The product. If it is fixed, it stops at `maxElements + 1`.
  Extent count() const;
  /// "1x3xHxW", or "scalar".
  std::string format() const;

  friend bool operator==(const Sizes &a, const Sizes &b) {
    return llvm::ArrayRef<Extent>(a) == llvm::ArrayRef<Extent>(b);
  }
  friend bool operator!=(const Sizes &a, const Sizes &b) { return !(a == b); }
};

} // namespace tcc
