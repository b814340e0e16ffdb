#include "runtime/storage/Tensor.h"

#include "runtime/storage/Cast.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cstring>

namespace tcc {
namespace {

/// Walks a tensor in row-major order, as runs of evenly spaced elements.
class Cursor {
public:
  /// The tensor is not empty.
  Cursor(const TensorLayout &layout, int64_t first) {
    for (size_t i = layout.shape.size(); i-- > 0;) {
      if (layout.shape[i] == 1)
        continue;
      if (!axes.empty() && layout.strides[i] == axes.back().stride * axes.back().extent)
        axes.back().extent *= layout.shape[i];
      else
        axes.push_back({layout.shape[i], layout.strides[i]});
    }
    if (axes.empty())
      axes.push_back({1, 1});
    for (Axis &axis : axes) {
      axis.index = first % axis.extent;
      first /= axis.extent;
      position += axis.index * axis.stride;
    }
  }

  /// Calls `visit(position, stride, length)` for the runs of the next `count` elements.
  template <typename Visit>
  void advance(int64_t count, const Visit &visit) {
    while (count > 0) {
      int64_t step = std::min(count, axes[0].extent - axes[0].index);
      visit(position, axes[0].stride, step);
      count -= step;
      for (Axis &axis : axes) {
        if (axis.index + step < axis.extent) {
          axis.index += step;
          position += step * axis.stride;
          break;
        }
        position -= axis.index * axis.stride;
        axis.index = 0;
        step = 1;
      }
    }
  }

private:
  struct Axis {
    int64_t extent;
    int64_t stride;
    int64_t index = 0;
  };

  /// Innermost first, with neighbours that continue each other joined.
  std::vector<Axis> axes;
  int64_t position = 0;
};

template <int64_t Size>
void copySpaced(const char *in, int64_t inStride, char *out, int64_t outStride, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(out + i * outStride * Size, in + i * inStride * Size, Size);
}

void copyRun(int64_t size, const char *in, int64_t inStride, char *out, int64_t outStride,
             int64_t count) {
  if (inStride == 1 && outStride == 1)
    std::memmove(out, in, count * size);
  else if (size == 1)
    copySpaced<1>(in, inStride, out, outStride, count);
  else if (size == 2)
    copySpaced<2>(in, inStride, out, outStride, count);
  else if (size == 4)
    copySpaced<4>(in, inStride, out, outStride, count);
  else
    copySpaced<8>(in, inStride, out, outStride, count);
}

/// Strided elements are cast through a dense block of this many, which stays in the cache.
constexpr int64_t blockSize = 2048;

} // namespace

Tensor::Tensor(StoragePtr storage, TensorLayout layout)
    : base(std::move(storage)), view(std::move(layout)) {
  view.checkWithin(base->size());
}

Tensor Tensor::uninitialized(DType type, Extents shape) {
  const int64_t size = elementCount(shape);
  return {Storage::uninitialized(type, size), TensorLayout::rowMajor(std::move(shape))};
}

Tensor Tensor::zeros(DType type, Extents shape) {
  const int64_t size = elementCount(shape);
  return {Storage::zeros(type, size), TensorLayout::rowMajor(std::move(shape))};
}

Tensor Tensor::copyOf(DType type, Extents shape, const void *elements) {
  Tensor tensor = uninitialized(type, std::move(shape));
  tensor.write(type, elements);
  return tensor;
}

void Tensor::setRequiresGrad(bool value) {
  if (value && !isFloat(dtype()))
    throw Error("only floating-point tensors can require gradients, and this one is " +
                std::string(dtypeName(dtype())));
  needsGradient = value;
}

char *Tensor::data() const {
  view.checkWithin(base->size());
  // As in PyTorch, an empty tensor may have any offset.
  return base->data() + std::min(view.offset, base->size()) * elementSize(dtype());
}

void Tensor::read(int64_t first, int64_t count, DType as, void *out) const {
  const char *origin = data();
  if (first < 0 || count < 0 || count > size() - first)
    throw Error("a range of " + std::to_string(count) + " from index " + std::to_string(first) +
                " is outside a tensor of " + countedNoun(size(), "element"));
  const int64_t width = elementSize(dtype());
  if (isContiguous())
    return castElements(dtype(), origin + first * width, as, out, count);

  Cursor cursor(view, first);
  alignas(8) char block[blockSize * 8];
  for (int64_t done = 0; done < count; done += blockSize) {
    const int64_t part = std::min(blockSize, count - done);
    char *next = block;
    cursor.advance(part, [&](int64_t position, int64_t stride, int64_t length) {
      copyRun(width, origin + position * width, stride, next, 1, length);
      next += length * width;
    });
    castElements(dtype(), block, as, static_cast<char *>(out) + done * elementSize(as), part);
  }
}

void Tensor::write(DType as, const void *in) const {
  char *origin = data();
  const int64_t count = size();
  if (isContiguous())
    return castElements(as, in, dtype(), origin, count);

  const int64_t width = elementSize(dtype());
  Cursor cursor(view, 0);
  alignas(8) char block[blockSize * 8];
  for (int64_t done = 0; done < count; done += blockSize) {
    const int64_t part = std::min(blockSize, count - done);
    castElements(as, static_cast<const char *>(in) + done * elementSize(as), dtype(), block, part);
    const char *next = block;
    cursor.advance(part, [&](int64_t position, int64_t stride, int64_t length) {
      copyRun(width, next, 1, origin + position * width, stride, length);
      next += length * width;
    });
  }
}

Tensor Tensor::contiguous(DType to) const {
  return to == dtype() && isContiguous() ? *this : castTo(to);
}

Tensor Tensor::castTo(DType to) const {
  Tensor copy = uninitialized(to, shape());
  read(0, size(), to, copy.data());
  copy.needsGradient = needsGradient && isFloat(to);
  return copy;
}

} // namespace tcc
