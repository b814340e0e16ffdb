#include "compiler/codegen/Dots.h"

#include "dialect/KernelOps.h"

namespace tcc {

bool hasDotInstruction(const Machine &machine, DType element, int64_t lanes) {
  return lanes >= 4 && (isFloat(element) ? machine.hasBf16Dot : machine.hasInt8Dot);
}

bool hasShortDot(const Machine &machine, int64_t lanes) {
  return lanes >= 4 && 4 * lanes <= machine.shortDotBytes;
}

bool hasSmallPairs(const HostTensor &weights, int64_t dim) {
  HostTensor words = joinIntoWords(weights, dim);
  const auto *bytes = words.elements<int8_t>();
  // Of opposite signs, each product fits by itself.
  for (int64_t i = 0; i < weights.count(); i += 2)
    if (std::abs(bytes[i] + bytes[i + 1]) > INT16_MAX / UINT8_MAX)
      return false;
  return true;
}

bool splitsWords(mlir::Block &step, const Machine &machine, int64_t lanes) {
  return llvm::any_of(step.getOps<DotOp>(), [&](DotOp dot) {
    return !(dot.getSmallPairs() && hasShortDot(machine, lanes)) &&
           !hasDotInstruction(machine, dot.getType().isF32() ? DType::BF16 : DType::U8, lanes);
  });
}

HostTensor joinIntoWords(const HostTensor &weights, int64_t dim) {
  Shape order = identityPermutation(weights.shape().size());
  std::swap(order[dim], order.back());
  Layout swapped = weights.layout.transposed(order);
  HostTensor dense = HostTensor::allocate(weights.dtype, swapped.shape);
  weights.view(swapped).copyTo(dense);
  swapped.shape.back() /= 4 / elementSize(weights.dtype);
  return {DType::I32, Layout::rowMajor(swapped.shape).transposed(order), dense.data};
}

} // namespace tcc
