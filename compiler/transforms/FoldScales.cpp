// Moves constant scales into weights and joins constant shifts, so that batch norm, layer scales
// and the like cost one addition after a convolution or matrix product.

#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Liberties.h"

using namespace mlir;

namespace tcc {
namespace {

/// The dimension of the result that its weights' output channels fill, counted from the end.
std::optional<int64_t> channelFromEnd(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<Product>(op) || op->getNumOperands() != 2 || !value.hasOneUse() ||
      isExact(op) || dtypeOf(op->getOperand(1)) != dtypeOf(value) ||
      !op->getOperand(1).hasOneUse() || !getConstantView(op->getOperand(1)))
    return std::nullopt;
  return rankOf(value) - channelDimsOf(op).result;
}

/// Whether `value` is a constant of moderate size that varies at most along one dimension.
bool isPerChannel(Value value, int64_t fromEnd) {
  std::optional<HostTensor> constant = getConstantView(value);
  if (!constant)
    return false;
  int64_t channels = rankOf(value) >= fromEnd ? shapeOf(value)[rankOf(value) - fromEnd] : 1;
  return countOf(value) == channels && isModerate(*constant);
}

/// A product with weights, perhaps shifted by a constant.
struct Affine {
  Operation *product;
  int64_t channelFromEnd;
  Value shift;

  static std::optional<Affine> match(Value value) {
    if (std::optional<int64_t> channel = tcc::channelFromEnd(value))
      return Affine{value.getDefiningOp(), *channel};
    auto add = value.getDefiningOp<AddOp>();
    if (!add || !value.hasOneUse() || add.getLhs().getType() != value.getType())
      return std::nullopt;
    std::optional<int64_t> channel = tcc::channelFromEnd(add.getLhs());
    if (!channel || !isPerChannel(add.getRhs(), *channel))
      return std::nullopt;
    return Affine{add.getLhs().getDefiningOp(), *channel, add.getRhs()};
  }
};

Value scale(TensorBuilder &b, const Affine &affine, Value factor) {
  Operation *op = affine.product;
  b.location = op->getLoc();
  Value weight = op->getOperand(1);
  int64_t channel = channelDimsOf(op).filters;
  Value scaled = b.mul(weight, b.alongDim(factor, channel, rankOf(weight)));
  Value product = b.rebuild(op, {op->getOperand(0), scaled});
  return affine.shift ? b.add(product, b.mul(affine.shift, factor)) : product;
}

} // namespace

Value foldScaleOrShift(TensorBuilder &b, Operation *op) {
  if (!isa<AddOp, SubOp, MulOp>(op) || !isFloat(dtypeOf(op->getResult(0))))
    return nullptr;
  Value x = op->getOperand(0), constant = op->getOperand(1);
  std::optional<Affine> affine = Affine::match(x);
  if (!affine || x.getType() != op->getResult(0).getType() ||
      !isPerChannel(constant, affine->channelFromEnd))
    return nullptr;
  if (isa<MulOp>(op))
    return isModerate(*getConstantView(affine->product->getOperand(1)))
               ? scale(b, *affine, constant)
               : nullptr;
  if (isa<SubOp>(op))
    return b.add(x, b.create<NegOp>(constant));
  if (!affine->shift)
    return nullptr;
  return b.add(affine->product->getResult(0), b.add(affine->shift, constant));
}

} // namespace tcc
