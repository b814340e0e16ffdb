// Moves an elementwise op above the reshapes, transposes and concatenations that part it from its
// producer, so that the two can be fused.

#include "compiler/transforms/Rewrite.h"
#include "dialect/PackedOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The computation that `value` only rearranges, if nothing else uses it on the way.
Operation *findProducer(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !value.hasOneUse())
    return nullptr;
  if (isa<ReshapeOp, TransposeOp>(op))
    return findProducer(op->getOperand(0));
  if (isa<ConcatOp>(op))
    return llvm::all_of(op->getOperands(), findProducer) ? op : nullptr;
  return isa<Product, PackedMatmulOp, Elementwise>(op) ? op : nullptr;
}

/// The shape in which `operand`, which broadcasts to the reshape's result, broadcasts to its input.
std::optional<Sizes> shapeBefore(ReshapeOp reshape, Value operand) {
  std::optional<OpenLayout> layout = OpenLayout::rowMajor(sizesOf(operand))
                                         .broadcastTo(sizesOf(reshape))
                                         .reshaped(sizesOf(reshape.getInput()));
  if (!layout)
    return std::nullopt;
  for (auto [extent, stride] : llvm::zip(layout->shape, layout->strides))
    if (stride == 0)
      extent = 1;
  // Where only a condition of the model makes the counts equal, no new reshape could show it.
  return layout->shape.count() == sizesOf(operand).count() ? std::optional(layout->shape)
                                                           : std::nullopt;
}

/// `op` with `source` in place of `replaced`, and its other operands adapted to match.
Value applyTo(TensorBuilder &b, Operation *op, Value replaced, Value source,
              function_ref<Value(Value)> adapt) {
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(operand == replaced    ? source
                       : rankOf(operand) == 0 ? operand
                                              : adapt(withRank(b, operand, rankOf(replaced))));
  return b.rebuild(op, operands);
}

Value hoist(TensorBuilder &b, Operation *op, ReshapeOp reshape) {
  if (!llvm::all_of(op->getOperands(), [&](Value x) { return shapeBefore(reshape, x); }))
    return nullptr;
  Value result = applyTo(b, op, reshape, reshape.getInput(),
                         [&](Value x) { return b.reshape(x, *shapeBefore(reshape, x)); });
  return b.reshape(result, sizesOf(reshape));
}

Value hoist(TensorBuilder &b, Operation *op, TransposeOp transpose) {
  Shape inverse = invertPermutation(transpose.getPermutation());
  Value result = applyTo(b, op, transpose, transpose.getInput(),
                         [&](Value x) { return b.transpose(x, inverse); });
  return b.transpose(result, transpose.getPermutation());
}

Value hoist(TensorBuilder &b, Operation *op, ConcatOp concat) {
  int64_t dim = concat.getDim();
  Extent start;
  SmallVector<Value> parts;
  for (Value part : concat.getInputs()) {
    Extent size = sizesOf(part)[dim];
    parts.push_back(applyTo(b, op, concat, part, [&](Value x) {
      return extentOf(x, dim) == 1 ? x : b.slice(x, dim, start, size);
    }));
    start += size;
  }
  return b.concat(parts, dim);
}

/// Whether each extent of `operand` is one, or the very formula that `wide` has.
bool hasPlainBroadcast(Value operand, Value wide) {
  return llvm::equal(sizesOf(operand), sizesOf(wide).takeBack(rankOf(operand)),
                     [](Extent x, Extent y) { return x == 1 || x == y; });
}

} // namespace

Value hoistElementwise(TensorBuilder &b, Operation *op) {
  if (!isa<Elementwise>(op))
    return nullptr;
  // Always heading for the latest producer keeps two operands from pulling the op to and fro.
  Operation *latest = nullptr, *step = nullptr;
  for (Value operand : op->getOperands()) {
    Operation *producer = findProducer(operand);
    if (producer && sizesOf(operand) == sizesOf(op->getResult(0)) &&
        (!latest || latest->isBeforeInBlock(producer))) {
      latest = producer;
      step = operand.getDefiningOp();
    }
  }
  if (auto reshape = dyn_cast_or_null<ReshapeOp>(step))
    return hoist(b, op, reshape);
  if (auto transpose = dyn_cast_or_null<TransposeOp>(step))
    return hoist(b, op, transpose);
  // Every part gets a copy of the op, which is worth it only for a few large ones.
  auto concat = dyn_cast_or_null<ConcatOp>(step);
  return concat &&
                 llvm::all_of(op->getOperands(),
                              [&](Value x) { return hasPlainBroadcast(x, concat); }) &&
                 concat.getInputs().size() <= 4
             ? hoist(b, op, concat)
             : nullptr;
}

} // namespace tcc
