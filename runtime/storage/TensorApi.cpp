#include "runtime/storage/Handles.h"
#include "runtime/support/Limits.h"
#include "runtime/support/Text.h"

using namespace tcc;
using namespace tcc::capi;

TensorLayout capi::makeLayout(int32_t rank, const int64_t *shape, const int64_t *strides,
                              int64_t offset) {
  if (rank < 0 || rank > limits::rank)
    throw Error("the rank must be 0 to " + std::to_string(limits::rank) + ", not " +
                std::to_string(rank));
  requiredArray(shape, rank, "shape");
  TensorLayout layout = TensorLayout::rowMajor(Extents(shape, shape + rank));
  if (strides)
    layout.strides.assign(strides, strides + rank);
  layout.offset = offset;
  return layout;
}

/// Where the element at `index` lies in the storage.
static int64_t positionOf(const Tensor &tensor, const int64_t *index) {
  const TensorLayout &layout = tensor.layout();
  requiredArray(index, std::ssize(layout.shape), "index");
  for (size_t axis = 0; axis < layout.shape.size(); ++axis)
    if (index[axis] < 0 || index[axis] >= layout.shape[axis])
      throw Error("index " + std::to_string(index[axis]) + " is outside dimension " +
                  std::to_string(axis) + " of the shape " + formatShape(layout.shape));
  int64_t position = layout.offset;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis)
    position += index[axis] * layout.strides[axis];
  return position;
}

static void checkCount(const Tensor &tensor, int64_t count) {
  if (count != tensor.size())
    throw Error("a tensor of shape " + formatShape(tensor.shape()) + " has " +
                countedNoun(tensor.size(), "element") + ", not " + std::to_string(count));
}

static void reseat(Tensor &tensor, StoragePtr storage, TensorLayout layout) {
  Tensor changed(std::move(storage), std::move(layout));
  changed.setRequiresGrad(tensor.requiresGrad());
  tensor = std::move(changed);
}

tcc_status tcc_tensor_create(tcc_dtype dtype, int32_t rank, const int64_t *shape,
                             tcc_tensor **out) {
  return create(out, [&] {
    return wrap(Tensor::zeros(checkedDType(dtype), makeLayout(rank, shape, nullptr, 0).shape));
  });
}

tcc_status tcc_tensor_from_storage(tcc_storage *storage, int32_t rank, const int64_t *shape,
                                   const int64_t *strides, int64_t offset, tcc_tensor **out) {
  return create(out, [&] {
    return wrap(
        Tensor(unwrap(storage).shared_from_this(), makeLayout(rank, shape, strides, offset)));
  });
}

void tcc_tensor_retain(tcc_tensor *tensor) {
  if (tensor)
    ++tensor->references;
}

void tcc_tensor_release(tcc_tensor *tensor) {
  if (tensor && --tensor->references == 0)
    delete tensor;
}

tcc_dtype tcc_tensor_dtype(const tcc_tensor *tensor) {
  return tensor ? static_cast<tcc_dtype>(unwrap(tensor).dtype()) : 0;
}

int32_t tcc_tensor_rank(const tcc_tensor *tensor) {
  return tensor ? static_cast<int32_t>(unwrap(tensor).shape().size()) : 0;
}

const int64_t *tcc_tensor_shape(const tcc_tensor *tensor) {
  return tensor ? unwrap(tensor).shape().data() : nullptr;
}

const int64_t *tcc_tensor_strides(const tcc_tensor *tensor) {
  return tensor ? unwrap(tensor).layout().strides.data() : nullptr;
}

int64_t tcc_tensor_offset(const tcc_tensor *tensor) {
  return tensor ? unwrap(tensor).layout().offset : 0;
}

int64_t tcc_tensor_size(const tcc_tensor *tensor) { return tensor ? unwrap(tensor).size() : 0; }

int tcc_tensor_is_contiguous(const tcc_tensor *tensor) {
  return tensor && unwrap(tensor).isContiguous();
}

int tcc_tensor_requires_grad(const tcc_tensor *tensor) {
  return tensor && unwrap(tensor).requiresGrad();
}

tcc_storage *tcc_tensor_storage(const tcc_tensor *tensor) {
  return tensor ? reinterpret_cast<tcc_storage *>(unwrap(tensor).storage().get()) : nullptr;
}

void *tcc_tensor_data(const tcc_tensor *tensor) {
  void *data = nullptr;
  guard([&] { data = unwrap(tensor).data(); });
  return data;
}

tcc_status tcc_tensor_set_layout(tcc_tensor *tensor, int32_t rank, const int64_t *shape,
                                 const int64_t *strides, int64_t offset) {
  return guard([&] {
    reseat(unwrap(tensor), unwrap(tensor).storage(), makeLayout(rank, shape, strides, offset));
  });
}

tcc_status tcc_tensor_set_storage(tcc_tensor *tensor, tcc_storage *storage) {
  return guard(
      [&] { reseat(unwrap(tensor), unwrap(storage).shared_from_this(), unwrap(tensor).layout()); });
}

tcc_status tcc_tensor_set_requires_grad(tcc_tensor *tensor, int requires_grad) {
  return guard([&] { unwrap(tensor).setRequiresGrad(requires_grad != 0); });
}

tcc_status tcc_tensor_get(const tcc_tensor *tensor, const int64_t *index, double *value) {
  return guard([&] {
    const Tensor &view = unwrap(tensor);
    view.storage()->read(positionOf(view, index), 1, DType::F64, required(value, "value"));
  });
}

tcc_status tcc_tensor_set(tcc_tensor *tensor, const int64_t *index, double value) {
  return guard([&] {
    const Tensor &view = unwrap(tensor);
    view.storage()->write(positionOf(view, index), 1, DType::F64, &value);
  });
}

tcc_status tcc_tensor_read(const tcc_tensor *tensor, tcc_dtype dtype, void *values, int64_t count) {
  return guard([&] {
    checkCount(unwrap(tensor), count);
    unwrap(tensor).read(0, count, checkedDType(dtype), requiredArray(values, count, "values"));
  });
}

tcc_status tcc_tensor_write(tcc_tensor *tensor, tcc_dtype dtype, const void *values,
                            int64_t count) {
  return guard([&] {
    checkCount(unwrap(tensor), count);
    unwrap(tensor).write(checkedDType(dtype), requiredArray(values, count, "values"));
  });
}

tcc_status tcc_tensor_contiguous(const tcc_tensor *tensor, tcc_tensor **out) {
  return create(out, [&] { return wrap(unwrap(tensor).contiguous()); });
}

tcc_status tcc_tensor_cast(const tcc_tensor *tensor, tcc_dtype dtype, tcc_tensor **out) {
  return create(out, [&] { return wrap(unwrap(tensor).castTo(checkedDType(dtype))); });
}
