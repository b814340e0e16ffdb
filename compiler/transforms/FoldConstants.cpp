#include "compiler/evaluate/Evaluator.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/IrregularOps.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

#include <cstring>

using namespace mlir;

namespace tcc {
namespace {

/// Up to this many elements, a result is worth storing however small its operands are.
constexpr int64_t smallConstant = 1 << 18;

/// The layout without the dimensions along which it only repeats itself.
Layout withoutRepeats(Layout layout) {
  for (auto [extent, stride] : llvm::zip(layout.shape, layout.strides))
    if (stride == 0)
      extent = std::min<int64_t>(extent, 1);
  return layout;
}

Value materialize(TensorBuilder &b, const HostTensor &tensor) {
  HostTensor stored = tensor.isSplat() ? tensor : tensor.view(withoutRepeats(tensor.layout));
  ElementsAttr elements = stored.toAttribute(b.builder.getContext());
  Value constant =
      ConstantOp::create(b.builder, b.location, elements.getType(), elements, StringAttr());
  return b.broadcast(constant, tensor.shape());
}

bool isWorthFolding(Operation *op, ArrayRef<HostTensor> operands) {
  if ((isView(op) || isa<Elementwise>(op)) &&
      llvm::all_of(operands, [](const HostTensor &operand) { return operand.isSplat(); }))
    return true;
  if (isa<BroadcastOp>(op))
    return false;
  int64_t count = countOf(op->getResult(0));
  if (count <= smallConstant)
    return true;
  if (isa<ReshapeOp, TransposeOp>(op) && applyView(op, operands.front().layout))
    return false;
  int64_t stored = 0;
  for (const HostTensor &operand : operands)
    stored += product(withoutRepeats(operand.layout).shape);
  return count <= 2 * stored;
}

} // namespace

std::optional<HostTensor> getConstantView(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isView(op))
    return getConstant(value);
  std::optional<HostTensor> source = getConstantView(op->getOperand(0));
  std::optional<Layout> layout = source ? applyView(op, source->layout) : std::nullopt;
  return layout ? std::optional(source->view(*layout)) : std::nullopt;
}

bool isModerate(const HostTensor &constant) {
  constexpr float limit = 0x1p24;
  HostTensor stored = constant.view(withoutRepeats(constant.layout));
  if (stored.dtype != DType::F32)
    return llvm::all_of(stored.toDoubles(), [](double x) { return std::abs(x) <= limit; });
  // Weights are large, so they are read where and as they lie.
  int64_t others = 0;
  forEachRun(stored.layout.transposed(stored.layout.order()),
             [&](Dims offsets, int64_t count, Dims steps) {
               const char *first = stored.data.get() + offsets[0] * sizeof(float);
               for (int64_t i = 0; i < count; ++i) {
                 float x;
                 std::memcpy(&x, first + i * steps[0] * sizeof x, sizeof x);
                 others += !(std::abs(x) <= limit);
               }
             });
  return others == 0;
}

Value foldConstant(TensorBuilder &b, Operation *op) {
  Value result = op->getResult(0);
  // An open constant is a broadcast of a scalar.
  if (isEmpty(result))
    return isOpen(result) && isa<BroadcastOp>(op) && rankOf(op->getOperand(0)) == 0
               ? nullptr
               : b.full(sizesOf(result), dtypeOf(result), 0);
  if (isa<Product, ReduceOp>(op) && isEmpty(op->getOperand(0))) {
    auto reduce = dyn_cast<ReduceOp>(op);
    return b.full(sizesOf(result), dtypeOf(result),
                  reduce ? reductionIdentity(reduce.getKind(), dtypeOf(result)) : 0);
  }
  if (auto put = dyn_cast<ScatterOp>(op); put && isEmpty(put.getUpdates()))
    return put.getInput();
  if (isOpen(result))
    return nullptr;
  if (auto range = dyn_cast<RangeOp>(op); range && range.getStart().isFixed())
    return b.add(b.iota(range.getSize()), b.extent(range.getStart()));

  SmallVector<HostTensor> operands;
  for (Value operand : op->getOperands()) {
    std::optional<HostTensor> tensor = getConstantView(operand);
    if (!tensor)
      return nullptr;
    operands.push_back(*tensor);
  }
  if (isa<Decomposable>(op) || !isWorthFolding(op, operands))
    return nullptr;
  std::optional<HostTensor> tensor = evaluateOp(op, operands);
  return tensor ? materialize(b, *tensor) : nullptr;
}

} // namespace tcc
