#include "dialect/Blocks.h"

#include "dialect/Anchors.h"

using namespace mlir;

namespace tcc {
namespace {

/// The panels of packed weights that hold the filters for `box`, which must start a panel.
std::optional<Box> panelsFor(FusedOp op, Dims packed, const Box &box) {
  int64_t channels = channelDimsOf(op.getAnchor()).result, panels = hasWindows(op.getAnchor());
  Box source = Box::whole(packed);
  if (box.size[channels] == shapeOf(op.getValue())[channels])
    return source;
  if (box.start[channels] % packed.back() != 0)
    return std::nullopt;
  source.start[panels] = box.start[channels] / packed.back();
  source.size[panels] = ceilDiv(box.size[channels], packed.back());
  return source;
}

} // namespace

Box Box::broadcastFrom(Dims shape, int64_t kept) const {
  Box source = whole(shape);
  for (int64_t dim = 0; dim + kept < shape.size(); ++dim)
    if (shape[dim] != 1)
      source = source.withRange(dim, *this, dim + size.size() - shape.size());
  return source;
}

Box Box::withRange(int64_t dim, const Box &other, int64_t otherDim) const {
  Box box = *this;
  box.start[dim] = other.start[otherDim];
  box.size[dim] = other.size[otherDim];
  return box;
}

Box Box::blockOf(Dims shape, Dims block, Dims position) {
  Box box;
  for (auto [extent, size, index] : llvm::zip_equal(shape, block, position)) {
    box.start.push_back(index * size);
    box.size.push_back(std::min(size, extent - index * size));
  }
  return box;
}

std::optional<Box> neededBox(FusedOp op, unsigned operand, const Box &box) {
  Dims shape = shapeOf(op.getOperand(operand));
  Anchor anchor = op.getAnchor();
  if (op->getNumResults() != 1 || op.getWinograd())
    return std::nullopt;
  if (!op.readsWhole(operand)) {
    // A reduced dimension has one result, so an operand with more is one that is being reduced.
    std::optional<Box> space = anchor && anchor.takesPrologue() ? anchor.getNeededBox(0, box) : box;
    return space ? std::optional(space->broadcastFrom(shape)) : std::nullopt;
  }
  for (OpOperand &use : anchor ? anchor->getOpOperands() : MutableArrayRef<OpOperand>())
    if (op.getOperandFor(use.get()) == &op->getOpOperand(operand))
      return use.get().getDefiningOp<UnpackOp>() ? panelsFor(op, shape, box)
                                                 : anchor.getNeededBox(use.getOperandNumber(), box);
  return std::nullopt;
}

std::optional<SmallVector<Box>> neededBoxes(ArrayRef<FusedOp> stages, const Box &box) {
  SmallVector<Box> boxes(stages.size());
  SmallVector<bool> known(stages.size(), false);
  boxes.back() = box;
  for (int64_t stage = stages.size() - 1; stage >= 0; --stage)
    for (OpOperand &use : stages[stage]->getOpOperands()) {
      std::optional<Box> needed = neededBox(stages[stage], use.getOperandNumber(), boxes[stage]);
      if (!needed)
        return std::nullopt;
      size_t producer = llvm::find(stages, use.get().getDefiningOp<FusedOp>()) - stages.begin();
      if (producer == stages.size())
        continue;
      Box &both = boxes[producer];
      if (!std::exchange(known[producer], true))
        both = *needed;
      for (auto [start, size, otherStart, otherSize] :
           llvm::zip(both.start, both.size, needed->start, needed->size)) {
        int64_t end = std::max(start + size, otherStart + otherSize);
        start = std::min(start, otherStart);
        size = end - start;
      }
    }
  return boxes;
}

} // namespace tcc
