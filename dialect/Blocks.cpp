#include "dialect/Blocks.h"

#include "dialect/Anchors.h"

using namespace mlir;

namespace tcc {
namespace {

/// The panels of packed weights that hold the filters for `box`, which must start a panel.
std::optional<Box> panelsFor(FusedOp op, const Sizes &packed, const Box &box) {
  int64_t channels = channelDimsOf(op.getAnchor()).result, panels = hasWindows(op.getAnchor());
  Box source = Box::whole(packed);
  if (box.size[channels] == extentOf(op.getValue(), channels))
    return source;
  if (!exactDiv(box.start[channels], packed.back()))
    return std::nullopt;
  source.start[panels] = floorDiv(box.start[channels], packed.back());
  source.size[panels] = ceilDiv(box.size[channels], packed.back());
  return source;
}

} // namespace

Box Box::broadcastFrom(const Sizes &shape, int64_t kept) const {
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

Box Box::blockOf(const Sizes &shape, const Sizes &block, const Sizes &position) {
  Box box;
  for (auto [extent, size, index] : llvm::zip_equal(shape, block, position)) {
    box.start.push_back(index * size);
    box.size.push_back(size == 1 ? size : smaller(size, extent - index * size));
  }
  return box;
}

std::optional<Box> neededBox(FusedOp op, unsigned operand, const Box &box) {
  Sizes shape = sizesOf(op.getOperand(operand));
  Anchor anchor = op.getAnchor();
  if (op->getNumResults() != 1 || op.getWinograd())
    return std::nullopt;
  if (!op.readsWhole(operand)) {
    // A reduced dimension has one result, so an operand with more is one that is being reduced.
    std::optional<Box> space = anchor && anchor.takesPrologue() ? anchor.getNeededBox(0, box) : box;
    // An extent that only a condition of the model holds at one cannot be told from the others.
    Sizes whole = sizesOf(anchor && anchor.takesPrologue() ? anchor->getOperand(0) : op.getValue());
    for (auto [own, wide] : llvm::zip(llvm::reverse(shape), llvm::reverse(whole)))
      if (own.typical() == 1 && wide.typical() != 1 && own != 1)
        return std::nullopt;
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
  // With no operand to say otherwise, an anchor would not know where its box lies.
  if (llvm::any_of(stages,
                   [](FusedOp x) { return x.getAnchor() && x.getAnchor()->getNumOperands() == 0; }))
    return std::nullopt;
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
        Extent end = larger(start + size, otherStart + otherSize);
        start = smaller(start, otherStart);
        size = end - start;
      }
    }
  return boxes;
}

} // namespace tcc
