#pragma once

#include "runtime/storage/Tensor.h"
#include "runtime/support/CApi.h"
#include "tcc/tensor.h"

#include <atomic>

struct tcc_tensor {
  tcc::Tensor tensor;
  std::atomic<int64_t> references = 1;
};

/// Between C handles and C++ objects. `wrap` gives a new reference; `unwrap` throws for null.
namespace tcc::capi {

inline tcc_tensor *wrap(Tensor tensor) { return new tcc_tensor{std::move(tensor)}; }

inline tcc_storage *wrap(const StoragePtr &storage) {
  storage->retain();
  return reinterpret_cast<tcc_storage *>(storage.get());
}

inline Tensor &unwrap(tcc_tensor *tensor) { return required(tensor, "tensor")->tensor; }

inline const Tensor &unwrap(const tcc_tensor *tensor) { return required(tensor, "tensor")->tensor; }

inline Storage &unwrap(tcc_storage *storage) {
  return *reinterpret_cast<Storage *>(required(storage, "storage"));
}

inline const Storage &unwrap(const tcc_storage *storage) {
  return *reinterpret_cast<const Storage *>(required(storage, "storage"));
}

/// A layout from C arguments. Null `strides` mean row-major.
TensorLayout makeLayout(int32_t rank, const int64_t *shape, const int64_t *strides, int64_t offset);

} // namespace tcc::capi
