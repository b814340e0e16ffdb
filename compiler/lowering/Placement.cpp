#include "compiler/lowering/Placement.h"

#include "dialect/HostTensor.h"
#include "dialect/PlanOps.h"
#include "dialect/RegionOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

OpenLayout ownLayout(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || isa<IfOp>(op))
    return OpenLayout::rowMajor(sizesOf(tensor));
  if (auto constant = dyn_cast<ConstantOp>(op))
    return opened(HostTensor::of(constant.getValue()).layout);
  return OpenLayout::inOrder(sizesOf(tensor), op->getAttrOfType<DenseI64ArrayAttr>("order"));
}

bool viewsSurvive(Value tensor, const OpenLayout &layout) {
  return llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    if (!isView(user))
      return true;
    std::optional<OpenLayout> viewed = applyView(user, layout);
    return viewed && viewsSurvive(user->getResult(0), *viewed);
  });
}

} // namespace

bool Place::operator==(const Place &other) const {
  if (owner != other.owner || output != other.output || layout.offset != other.layout.offset)
    return false;
  for (auto [extent, a, b] : llvm::zip(layout.shape, layout.strides, other.layout.strides))
    if (extent.most() > 1 && a != b)
      return false;
  return true;
}

bool onlyCopies(Operation *op) {
  auto fused = dyn_cast<FusedOp>(op);
  return fused ? fused.isCopy() : isa<ConcatOp>(op) || op->hasTrait<OpTrait::IsTerminator>();
}

Placement::Placement(Block &body) {
  for (EndForwardOp end : body.getOps<EndForwardOp>())
    firstOptionalOutput = end.getOutputs();
  // Going backwards, a destination has its own place before anything is put into it.
  for (Operation &op : llvm::reverse(body))
    if (onlyCopies(&op))
      for (OpOperand &use : op.getOpOperands())
        tryToPlace(use.get(), destination(use));
}

Place Placement::of(Value tensor) const {
  if (Operation *op = tensor.getDefiningOp(); isView(op)) {
    Place place = of(op->getOperand(0));
    place.layout = applyView(op, place.layout).value();
    return place;
  }
  auto found = moved.find(tensor);
  return found != moved.end() ? found->second : Place{tensor, 0, ownLayout(tensor)};
}

Place Placement::destination(OpOperand &use) const {
  Operation *op = use.getOwner();
  if (op->getNumResults() == 0)
    return {nullptr, use.getOperandNumber(), OpenLayout::rowMajor(sizesOf(use.get()))};
  Place place = of(op->getResult(0));
  if (auto concat = dyn_cast<ConcatOp>(op)) {
    int64_t dim = concat.getDim();
    Extent start;
    for (Value earlier : concat.getInputs().take_front(use.getOperandNumber()))
      start += sizesOf(earlier)[dim];
    place.layout = place.layout.sliced(dim, start, sizesOf(use.get())[dim]);
  }
  return place;
}

void Placement::tryToPlace(Value tensor, Place place) {
  if (!place.owner && place.output >= firstOptionalOutput && !tensor.hasOneUse())
    return;
  Operation *op = tensor.getDefiningOp();
  if (isa_and_nonnull<ReshapeOp, TransposeOp>(op)) {
    auto transpose = dyn_cast<TransposeOp>(op);
    std::optional<OpenLayout> layout =
        transpose ? place.layout.transposed(invertPermutation(transpose.getPermutation()))
                  : place.layout.reshaped(sizesOf(op->getOperand(0)));
    if (layout)
      tryToPlace(op->getOperand(0), {place.owner, place.output, *layout});
    return;
  }
  if (!isa_and_nonnull<FusedOp, ChainOp, ConcatOp>(op) || moved.contains(tensor))
    return;
  // Its writer and its readers were promised vectors along this dimension.
  int64_t innermost = ownLayout(tensor).innermostDim();
  if ((innermost < 0 || place.layout.strides[innermost] == 1) && viewsSurvive(tensor, place.layout))
    moved[tensor] = place;
}

} // namespace tcc
