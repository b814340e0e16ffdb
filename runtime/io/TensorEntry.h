#pragma once

#include "runtime/storage/Tensor.h"

namespace tcc {

class LazyStorage;

/// A tensor in a file: described at once, read when asked for. It keeps the file open.
struct TensorEntry {
  std::string name;
  DType dtype = DType::F32;
  TensorLayout layout;
  bool requiresGrad = false;
  std::shared_ptr<LazyStorage> storage;

  /// For a tensor that we cannot hold, its kind: "sparse", "complex64". Such an entry has no
  /// storage and no type, and a shape only if the file gives one.
  std::string unsupported;

  /// An entry for a tensor that is already in memory.
  static TensorEntry of(std::string name, const Tensor &tensor);

  const Extents &shape() const { return layout.shape; }

  /// Throws, naming the tensor and its kind, if it is unsupported.
  void checkSupported() const;

  /// Throws unless the layout is one that PyTorch allows and lies within the storage.
  void checkLayout() const;

  /// Reads the tensor with the strides that it was saved with. Tensors that shared a storage
  /// share it again for as long as one of them lives. Safe from several threads.
  Tensor load() const;

  /// Reads only this tensor's part of its storage, where the format allows that.
  Tensor loadAlone() const;
};

} // namespace tcc
