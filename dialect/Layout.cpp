#include "dialect/Layout.h"

namespace tcc {
namespace {

bool hasSeveral(Extent extent) { return !extent.isFixed() || extent.fixed() > 1; }
int64_t typicalOf(Extent extent) { return extent.typical(); }

bool divide(int64_t &number, int64_t divisor) {
  if (number % divisor != 0)
    return false;
  number /= divisor;
  return true;
}

bool divide(Extent &number, Extent divisor) {
  std::optional<Extent> quotient = exactDiv(number, divisor);
  number = quotient.value_or(number);
  return quotient.has_value();
}

} // namespace

template <typename Number, typename List, typename ListRef>
auto BasicLayout<Number, List, ListRef>::rowMajor(ListRef shape) -> BasicLayout {
  BasicLayout layout{List(shape), List(shape)};
  Number stride = 1;
  for (auto [extent, own] : llvm::zip(llvm::reverse(shape), llvm::reverse(layout.strides)))
    own = std::exchange(stride, stride * extent);
  return layout;
}

template <typename Number, typename List, typename ListRef>
auto BasicLayout<Number, List, ListRef>::inOrder(ListRef shape, Dims order) -> BasicLayout {
  BasicLayout unordered{List(shape), List(shape)};
  return rowMajor(unordered.transposed(order).shape).transposed(invertPermutation(order));
}

template <typename Number, typename List, typename ListRef>
bool BasicLayout<Number, List, ListRef>::isRowMajor() const {
  BasicLayout dense = rowMajor(shape);
  for (auto [extent, stride, wanted] : llvm::zip(shape, strides, dense.strides))
    if (hasSeveral(extent) && stride != wanted)
      return false;
  return true;
}

template <typename Number, typename List, typename ListRef>
Number BasicLayout<Number, List, ListRef>::span() const {
  Number last = 0;
  for (auto [extent, stride] : llvm::zip(shape, strides))
    last += (extent - 1) * stride;
  return llvm::is_contained(shape, 0) ? 0 : last + 1;
}

template <typename Number, typename List, typename ListRef>
int64_t BasicLayout<Number, List, ListRef>::innermostDim() const {
  int64_t best = -1;
  for (int64_t dim = 0; dim < shape.size(); ++dim)
    if (hasSeveral(shape[dim]) && strides[dim] != 0 &&
        (best < 0 || typicalOf(strides[dim]) <= typicalOf(strides[best])))
      best = dim;
  return best;
}

template <typename Number, typename List, typename ListRef>
Shape BasicLayout<Number, List, ListRef>::order() const {
  Shape keys;
  int64_t key = INT64_MAX;
  for (auto [extent, stride] : llvm::zip(shape, strides)) {
    if (hasSeveral(extent) && stride != 0)
      key = typicalOf(stride);
    keys.push_back(key);
  }
  Shape dims = identityPermutation(shape.size());
  llvm::sort(dims,
             [&](int64_t a, int64_t b) { return std::pair(-keys[a], a) < std::pair(-keys[b], b); });
  return dims;
}

template <typename Number, typename List, typename ListRef>
auto BasicLayout<Number, List, ListRef>::transposed(Dims permutation) const -> BasicLayout {
  BasicLayout result{.offset = offset};
  for (int64_t source : permutation) {
    result.shape.push_back(shape[source]);
    result.strides.push_back(strides[source]);
  }
  return result;
}

template <typename Number, typename List, typename ListRef>
auto BasicLayout<Number, List, ListRef>::sliced(int64_t dim, Number start, Number size,
                                                int64_t step) const -> BasicLayout {
  BasicLayout result = *this;
  result.offset += start * strides[dim];
  result.shape[dim] = size;
  if (hasSeveral(size))
    result.strides[dim] *= step;
  return result;
}

template <typename Number, typename List, typename ListRef>
auto BasicLayout<Number, List, ListRef>::broadcastTo(ListRef wider) const -> BasicLayout {
  BasicLayout result{List(wider), {}, offset};
  result.strides.assign(wider.size(), 0);
  size_t added = wider.size() - shape.size();
  // Two formulas that typically agree are equal by a condition of the model.
  for (auto [dim, extent] : llvm::enumerate(shape))
    if (extent == wider[added + dim] ||
        (extent != 1 && typicalOf(extent) == typicalOf(wider[added + dim])))
      result.strides[added + dim] = strides[dim];
  return result;
}

template <typename Number, typename List, typename ListRef>
auto BasicLayout<Number, List, ListRef>::reshaped(ListRef other) const
    -> std::optional<BasicLayout> {
  BasicLayout result{List(other), {}, offset};
  result.strides.assign(other.size(), 1);
  if (llvm::is_contained(shape, 0))
    return result;
  // From the innermost end, each new extent is cut from a run of evenly spaced elements.
  int64_t next = std::ssize(shape) - 1;
  Number run = 1, stride = 1;
  for (int64_t dim = std::ssize(other) - 1; dim >= 0; --dim) {
    for (; !divide(run, other[dim]); --next) {
      if (next < 0) {
        // Only a condition of the model makes the two counts equal.
        result.strides = rowMajor(other).strides;
        return isRowMajor() ? std::optional(result) : std::nullopt;
      }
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
  }
  return result;
}

template struct BasicLayout<int64_t, Shape, Dims>;
template struct BasicLayout<Extent, Sizes, const Sizes &>;

} // namespace tcc
