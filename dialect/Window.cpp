#include "dialect/Window.h"

#include "mlir/IR/Operation.h"

using namespace mlir;

namespace tcc {

int64_t Window::output() const {
  int64_t room = input + padBefore + padAfter - span() + (ceilMode ? stride - 1 : 0);
  if (room < 0)
    return 0;
  int64_t last = room / stride;
  return ceilMode && position(last, 0) >= input ? last : last + 1;
}

LogicalResult Window::verifyRanges(Operation *op) const {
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

LogicalResult Window::verify(Operation *op) const {
  if (failed(verifyRanges(op)))
    return failure();
  if (input == 0 || output() == 0)
    return op->emitOpError() << "has a kernel that spans " << span() << ", but an input of "
                             << input << " with padding " << padBefore << " and " << padAfter;
  return success();
}

} // namespace tcc
