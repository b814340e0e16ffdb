#include "dialect/Window.h"

#include "extents/Text.h"

#include "mlir/IR/Operation.h"

using namespace mlir;

namespace tcc {

template <typename Number>
Number BasicWindow<Number>::output() const {
  Extent room = input + padBefore + padAfter - span() + (ceilMode ? stride - 1 : 0);
  Extent count = room.most() < 0 ? 0 : floorDiv(room, stride) + 1;
  // A last window that would start beyond the input does not count.
  if (ceilMode && count != 0)
    count -= Claim::atMost(input, (count - 1) * stride - padBefore).asNumber();
  if constexpr (std::is_same_v<Number, Extent>)
    return count;
  else
    return count.fixed();
}

template <typename Number>
int64_t BasicWindow<Number>::overhang() const {
  if (Extent(input).isFixed())
    return std::max<int64_t>(Extent(excess()).fixed(), 0);
  return padAfter + (ceilMode ? stride - 1 : 0);
}

template <typename Number>
LogicalResult BasicWindow<Number>::verifyRanges(Operation *op) const {
  constexpr int64_t largest = 1 << 22;
  auto check = [&](StringRef name, int64_t value, int64_t smallest) {
    if (value >= smallest && value <= largest)
      return true;
    op->emitOpError() << "needs a " << name << " from " << smallest << " to " << largest
                      << ", but has " << value;
    return false;
  };
  return success(check("kernel size", kernel, 1) && check("stride", stride, 1) &&
                 check("dilation", dilation, 1) && check("padding", padBefore, 0) &&
                 check("padding", padAfter, 0));
}

template <typename Number>
LogicalResult BasicWindow<Number>::verify(Operation *op) const {
  if (failed(verifyRanges(op)))
    return failure();
  int64_t least = std::max<int64_t>(span() - padBefore - padAfter - (ceilMode ? stride - 1 : 0), 1);
  if (!assumeAtMost(least, input))
    return op->emitOpError() << "has a kernel that spans " << span() << ", but an input of "
                             << formatExtent(input) << " with padding " << padBefore << " and "
                             << padAfter;
  return success();
}

template struct BasicWindow<Extent>;
template struct BasicWindow<int64_t>;

} // namespace tcc
