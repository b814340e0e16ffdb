#pragma once

#include "runtime/support/DType.h"

#include <string>
#include <vector>

namespace tcc {

/// Extents or strides, counted in elements.
using Extents = std::vector<int64_t>;

/// Throws if an extent is negative, the rank is over the limit, or the product overflows.
int64_t elementCount(const Extents &shape);

/// Throws if `count` is negative or the size overflows.
int64_t byteCount(DType type, int64_t count);

inline Extents withoutOnes(Extents shape) {
  std::erase(shape, 1);
  return shape;
}

/// "1x3x224x224", or "scalar".
std::string formatShape(const Extents &shape);

/// Where a tensor's elements lie in its storage.
struct TensorLayout {
  Extents shape;
  Extents strides;
  int64_t offset = 0;

  static TensorLayout rowMajor(Extents shape);

  /// The storage elements from the lowest to the highest that the tensor uses.
  struct Span {
    int64_t first = 0;
    int64_t count = 0;
  };
  Span span() const;

  /// Throws unless every element lies within a storage of `storageSize` elements.
  void checkWithin(int64_t storageSize) const;

  bool isRowMajor() const;

  bool operator==(const TensorLayout &) const = default;
};

} // namespace tcc
