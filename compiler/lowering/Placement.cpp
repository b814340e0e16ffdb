#include "compiler/lowering/Placement.h"

#include "dialect/HostTensor.h"
#include "dialect/IrregularOps.h"
#include "dialect/PlanOps.h"
#include "dialect/RegionOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

OpenLayout ownLayout(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || isa<IfOp, LoopOp, StateOp, SeedOp>(op))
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

/// Whether `tensor` and its views are read only before `overwrite` uses it.
bool diesAt(Value tensor, OpOperand &overwrite) {
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isView(user))
      return diesAt(user->getResult(0), overwrite);
    // What is kept is copied at the very end.
    return &use == &overwrite ||
           (!isa<KeepOp>(user) && user->isBeforeInBlock(overwrite.getOwner()));
  });
}

} // namespace

bool scatters(Operation *op) {
  auto fused = dyn_cast_or_null<FusedOp>(op);
  return fused && isa_and_nonnull<ScatterOp>(fused.getAnchor().getOperation());
}

bool isKept(const Place &place) {
  return place.owner && (isa<BlockArgument>(place.owner) || place.owner.getDefiningOp<StateOp>());
}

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
    std::tie(pause, firstOptionalOutput) = std::pair(end, end.getOutputs());
  Operation *lastFailure = nullptr;
  int64_t stage = 0;
  for (Operation &op : body) {
    stages[&op] = stage;
    stage += isa<MeasureOp>(op) || (holdsGraphs(&op) && !findMeasured(&op).empty());
    if (isa<CheckOp, MeasureOp>(op) || holdsGraphs(&op))
      lastFailure = &op;
  }
  for (KeepOp keep : body.getOps<KeepOp>()) {
    auto isOld = [&](Value x) {
      auto state = x.getDefiningOp<StateOp>();
      return state && state.getVariable() == keep.getVariable();
    };
    tryInPlace(keep.getInput(), isOld, lastFailure);
  }
  // What a loop yields is copied once nothing reads the old values.
  bool isLoop = isa<LoopOp>(body.getParentOp());
  if (isLoop)
    for (auto [old, next] : llvm::zip(body.getArguments(), body.back().getOperands()))
      tryInPlace(next, [old = old](Value x) { return x == old; }, nullptr);
  // Going backwards, a destination has its own place before anything is put into it.
  for (Operation &op : llvm::drop_begin(llvm::reverse(body), isLoop)) {
    if (onlyCopies(&op))
      for (OpOperand &use : op.getOpOperands())
        tryToPlace(use.get(), destination(use), &op,
                   op.getNumResults() ? overwrites.lookup(op.getResult(0)) : nullptr);
    else if (scatters(&op) && !isKept(of(op.getResult(0))))
      tryToPlace(op.getOperand(0), of(op.getResult(0)), &op, &op.getOpOperand(0));
  }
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

/// A call that fails must leave the state as it was, so no check may follow the first write.
void Placement::tryInPlace(Value next, function_ref<bool(Value)> isOld, Operation *lastFailure) {
  SmallVector<Value> updates;
  for (Operation *put; scatters(put = next.getDefiningOp()); next = put->getOperand(0)) {
    if (!diesAt(put->getOperand(0), put->getOpOperand(0)) ||
        (lastFailure && put->isBeforeInBlock(lastFailure)))
      return;
    updates.push_back(next);
  }
  if (isOld(next))
    for (Value update : updates)
      moved[update] = of(next);
}

void Placement::tryToPlace(Value tensor, Place place, Operation *user, OpOperand *overwrite) {
  if (!place.owner && place.output >= firstOptionalOutput && !tensor.hasOneUse())
    return;
  Operation *op = tensor.getDefiningOp();
  if (isa_and_nonnull<ReshapeOp, TransposeOp>(op)) {
    auto transpose = dyn_cast<TransposeOp>(op);
    std::optional<OpenLayout> layout =
        transpose ? place.layout.transposed(invertPermutation(transpose.getPermutation()))
                  : place.layout.reshaped(sizesOf(op->getOperand(0)));
    if (layout)
      tryToPlace(op->getOperand(0), {place.owner, place.output, *layout}, user, overwrite);
    return;
  }
  if (!isa_and_nonnull<FusedOp, ChainOp, ConcatOp>(op) || moved.contains(tensor) ||
      stages[op] != stages[user])
    return;
  // A backward pass may run again, on what the forward pass left.
  if (overwrite && (!diesAt(tensor, *overwrite) || (pause && op->isBeforeInBlock(pause) &&
                                                    pause->isBeforeInBlock(overwrite->getOwner()))))
    return;
  // Its writer and its readers were promised vectors along this dimension.
  int64_t innermost = ownLayout(tensor).innermostDim();
  if ((innermost < 0 || place.layout.strides[innermost] == 1) &&
      viewsSurvive(tensor, place.layout)) {
    moved[tensor] = place;
    overwrites[tensor] = overwrite;
  }
}

} // namespace tcc
