#pragma once

#include "runtime/storage/Shape.h"
#include "runtime/storage/Storage.h"

namespace tcc {

/// A strided view of a storage. Copies share the elements.
class Tensor {
public:
  /// Throws unless `layout` lies within `storage`.
  Tensor(StoragePtr storage, TensorLayout layout);

  /// Row-major tensors.
  static Tensor uninitialized(DType type, Extents shape);
  static Tensor zeros(DType type, Extents shape);
  static Tensor copyOf(DType type, Extents shape, const void *elements);

  DType dtype() const { return base->dtype(); }
  const Extents &shape() const { return view.shape; }
  const TensorLayout &layout() const { return view; }
  const StoragePtr &storage() const { return base; }
  int64_t size() const { return elementCount(view.shape); }
  int64_t byteSize() const { return byteCount(dtype(), size()); }
  bool isContiguous() const { return view.isRowMajor(); }

  bool requiresGrad() const { return needsGradient; }
  void setRequiresGrad(bool value);

  /// The element at index (0, ..., 0). Throws if the storage has shrunk from under the tensor.
  char *data() const;

  /// Converts `count` elements, from `first` on in row-major order, to `as`.
  void read(int64_t first, int64_t count, DType as, void *out) const;

  /// Sets every element from a row-major array of type `as`.
  void write(DType as, const void *in) const;

  /// A row-major tensor of type `to`: this one if it already is, otherwise a copy.
  Tensor contiguous(DType to) const;
  Tensor contiguous() const { return contiguous(dtype()); }

  /// Always a copy, row-major.
  Tensor castTo(DType to) const;

private:
  StoragePtr base;
  TensorLayout view;
  bool needsGradient = false;
};

} // namespace tcc
