#include "dialect/Layout.h"

namespace tcc {

Layout Layout::inOrder(Dims shape, Dims order) {
  return rowMajor(permute(shape, order)).transposed(invertPermutation(order));
}

bool Layout::isRowMajor() const {
  for (auto [extent, stride, dense] : llvm::zip(shape, strides, rowMajorStrides(shape)))
    if (extent > 1 && stride != dense)
      return false;
  return true;
}

int64_t Layout::span() const {
  int64_t last = 0;
  for (auto [extent, stride] : llvm::zip(shape, strides))
    last += (extent - 1) * stride;
  return product(shape) == 0 ? 0 : last + 1;
}

int64_t Layout::innermostDim() const {
  int64_t best = -1;
  for (int64_t dim = 0; dim < shape.size(); ++dim)
    if (shape[dim] > 1 && strides[dim] != 0 && (best < 0 || strides[dim] <= strides[best]))
      best = dim;
  return best;
}

Shape Layout::order() const {
  Shape keys;
  int64_t key = INT64_MAX;
  for (auto [extent, stride] : llvm::zip(shape, strides)) {
    if (extent > 1 && stride != 0)
      key = stride;
    keys.push_back(key);
  }
  Shape dims = identityPermutation(shape.size());
  llvm::sort(dims,
             [&](int64_t a, int64_t b) { return std::pair(-keys[a], a) < std::pair(-keys[b], b); });
  return dims;
}

Layout Layout::transposed(Dims permutation) const {
  return {permute(shape, permutation), permute(strides, permutation), offset};
}

Layout Layout::sliced(int64_t dim, int64_t start, int64_t size, int64_t step) const {
  Layout result = *this;
  result.offset += start * strides[dim];
  result.shape[dim] = size;
  if (size > 1)
    result.strides[dim] *= step;
  return result;
}

Layout Layout::broadcastTo(Dims wider) const {
  Layout result{Shape(wider), Shape(wider.size(), 0), offset};
  size_t added = wider.size() - shape.size();
  for (size_t dim = 0; dim < shape.size(); ++dim)
    if (shape[dim] == wider[added + dim])
      result.strides[added + dim] = strides[dim];
  return result;
}

std::optional<Layout> Layout::reshaped(Dims other) const {
  Layout result{Shape(other), Shape(other.size(), 1), offset};
  if (product(shape) == 0)
    return result;
  // From the innermost end, each new extent is cut from a run of evenly spaced elements.
  int64_t next = static_cast<int64_t>(shape.size()) - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int64_t dim = static_cast<int64_t>(other.size()) - 1; dim >= 0; --dim) {
    for (; run % other[dim] != 0; --next) {
      if (shape[next] == 1)
        continue;
      if (run == 1)
        stride = strides[next];
      else if (strides[next] != stride * run)
        return std::nullopt;
      run *= shape[next];
    }
    result.strides[dim] = stride;
    stride *= other[dim];
    run /= other[dim];
  }
  return result;
}

} // namespace tcc
