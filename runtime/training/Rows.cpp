#include "runtime/training/Rows.h"

#include "runtime/io/LazyStorage.h"
#include "runtime/support/Error.h"

#include <numeric>

namespace tcc {

Tensor reshaped(const Tensor &tensor, Extents shape) {
  const Tensor dense = tensor.contiguous();
  TensorLayout layout = TensorLayout::rowMajor(std::move(shape));
  layout.offset = dense.layout().offset;
  return {dense.storage(), std::move(layout)};
}

Tensor rowsOf(const Tensor &tensor, int64_t first, int64_t count) {
  TensorLayout layout = tensor.layout();
  layout.shape[0] = count;
  layout.offset += tensor.size() ? first * layout.strides[0] : 0;
  return {tensor.storage(), std::move(layout)};
}

Extents shapeOfRows(int64_t count, Extents row) {
  row.insert(row.begin(), count);
  return row;
}

bool fitsShape(const Extents &given, const Extents &wanted) {
  const Extents shape = withoutOnes(given);
  return shape == withoutOnes(wanted) || shape == Extents{elementCount(wanted)};
}

int64_t countSamples(const std::vector<Tensor> &tensors) {
  if (tensors.empty())
    throw Error("samples need a tensor for each input, but there is none");
  for (const Tensor &tensor : tensors) {
    if (tensor.shape().empty())
      throw Error("a tensor of samples needs a row for each, but one is a scalar");
    if (tensor.shape()[0] != tensors[0].shape()[0])
      throw Error(
          "the inputs differ in their number of samples: " + std::to_string(tensors[0].shape()[0]) +
          " and " + std::to_string(tensor.shape()[0]));
  }
  return tensors[0].shape()[0];
}

std::vector<int64_t> consecutive(int64_t first, int64_t count) {
  std::vector<int64_t> samples(count);
  std::iota(samples.begin(), samples.end(), first);
  return samples;
}

std::span<const int64_t> partOf(std::span<const int64_t> samples, int64_t first, int64_t size) {
  return samples.subspan(first, std::min(size, std::ssize(samples) - first));
}

ArrayRows::ArrayRows(const TensorEntry &entry, int64_t count)
    : count(count), rowSize(count ? elementCount(entry.shape()) / count : 0), entry(entry) {
  entry.checkSupported();
  constexpr int64_t smallArray = 1 << 20;
  if (entry.float8 || !entry.layout.isRowMajor() || !entry.storage->hasRandomAccess() ||
      entry.storage->byteSize() <= smallArray)
    whole = entry.load();
}

void ArrayRows::read(int64_t row, DType as, void *out) const {
  if (whole)
    return whole->read(row * rowSize, rowSize, as, out);
  entry.storage->loadPart(entry.dtype, entry.layout.offset + row * rowSize, rowSize)
      ->read(0, rowSize, as, out);
}

} // namespace tcc
