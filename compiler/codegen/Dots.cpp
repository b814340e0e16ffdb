#include "compiler/codegen/Dots.h"

#include "dialect/KernelOps.h"

namespace tcc {

bool hasDotInstruction(const Machine &machine, DType element, int64_t lanes) {
  return lanes >= 4 && (isFloat(element) ? machine.hasBf16Dot : machine.hasInt8Dot);
}

bool splitsWords(mlir::Block &step, const Machine &machine, int64_t lanes) {
  return llvm::any_of(step.getOps<DotOp>(), [&](DotOp dot) {
    return !hasDotInstruction(machine, dot.getType().isF32() ? DType::BF16 : DType::U8, lanes);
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
