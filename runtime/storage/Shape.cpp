#include "runtime/storage/Shape.h"

#include "runtime/support/Error.h"
#include "runtime/support/Limits.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {

static std::string join(const Extents &numbers, const char *separator) {
  std::string text;
  for (int64_t number : numbers)
    text += (text.empty() ? "" : separator) + std::to_string(number);
  return text;
}

static std::string describe(const TensorLayout &layout) {
  return "shape " + formatShape(layout.shape) + " with strides (" + join(layout.strides, ", ") +
         ") and offset " + std::to_string(layout.offset);
}

int64_t elementCount(const Extents &shape) {
  if (shape.size() > limits::rank)
    throw Error("a rank of " + std::to_string(shape.size()) + " is over the limit of " +
                std::to_string(limits::rank));
  // An empty tensor has strides too, so its other extents must not overflow either.
  int64_t product = 1;
  for (int64_t extent : shape) {
    if (extent < 0)
      throw Error("the shape " + formatShape(shape) + " has a negative extent");
    if (__builtin_mul_overflow(product, std::max<int64_t>(extent, 1), &product))
      throw Error("the size of the shape " + formatShape(shape) + " overflows");
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : product;
}

int64_t byteCount(DType type, int64_t count) {
  int64_t bytes = 0;
  if (count < 0)
    throw Error("the size " + std::to_string(count) + " is negative");
  if (__builtin_mul_overflow(count, elementSize(type), &bytes))
    throw Error("the size of " + std::to_string(count) + " " + std::string(dtypeName(type)) +
                " elements overflows");
  return bytes;
}

static Extents rowMajorStrides(const Extents &shape) {
  elementCount(shape);
  Extents strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

std::string formatShape(const Extents &shape) {
  return shape.empty() ? "scalar" : join(shape, "x");
}

TensorLayout TensorLayout::rowMajor(Extents shape) {
  Extents strides = rowMajorStrides(shape);
  return {std::move(shape), std::move(strides), 0};
}

TensorLayout::Span TensorLayout::span() const {
  const int64_t size = elementCount(shape);
  if (strides.size() != shape.size())
    throw Error("the shape " + formatShape(shape) + " comes with " +
                countedNoun(strides.size(), "stride"));
  if (size == 0)
    return {};
  int64_t lowest = offset;
  int64_t highest = offset;
  bool overflows = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    overflows |= __builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach);
    int64_t &end = reach < 0 ? lowest : highest;
    overflows |= __builtin_add_overflow(end, reach, &end);
  }
  int64_t count = 0;
  if (overflows || __builtin_sub_overflow(highest, lowest, &count) ||
      __builtin_add_overflow(count, 1, &count))
    throw Error("the reach of " + describe(*this) + " overflows");
  return {lowest, count};
}

void TensorLayout::checkWithin(int64_t storageSize) const {
  const auto [first, count] = span();
  if (offset < 0 || first < 0 || count > storageSize - first)
    throw Error(describe(*this) + " reaches outside its storage of " +
                countedNoun(storageSize, "element"));
}

bool TensorLayout::isRowMajor() const {
  if (elementCount(shape) == 0)
    return true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected)
      return false;
    expected *= shape[axis];
  }
  return true;
}

} // namespace tcc
