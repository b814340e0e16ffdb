#include "compiler/codegen/OpenChains.h"

#include "dialect/Blocks.h"
#include "dialect/KernelOps.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tcc {
namespace {

/// A bound above this shows that the formulas gave none.
constexpr int64_t largestBlockExtent = 1 << 16;

void makeTypical(Value tensor) {
  if (isa<RankedTensorType>(tensor.getType()))
    tensor.setType(typeLike(tensor, typicalShapeOf(tensor)));
}

/// Whether every stage can follow the blocks along their open dimensions, with no more work than
/// its share and in a room of known size.
bool canFollow(ArrayRef<FusedOp> stages, const Sizes &block) {
  Sizes shape = sizesOf(stages.back()->getResult(0)), position;
  for (auto [dim, extent, size] : llvm::enumerate(shape, block))
    position.push_back(extent.isFixed() || extent == size ? 0 : Extent(localSymbol(dim)));
  std::optional<SmallVector<Box>> boxes = neededBoxes(stages, Box::blockOf(shape, block, position));
  return boxes && llvm::all_of(*boxes, [&](const Box &box) {
           auto moves = [&](Extent index) {
             return index == 0 || llvm::any_of(box.start, [&](Extent start) {
                      return start.dependsOn(
                          [&](const Symbol &x) { return x == *index.asSymbol(); });
                    });
           };
           auto isBounded = [](Extent size) {
             return !size.dependsOn(isLocal) || size.most() <= largestBlockExtent;
           };
           return llvm::all_of(position, moves) && llvm::all_of(box.size, isBounded);
         });
}

} // namespace

TypicalGraph::TypicalGraph(Block &graph) : typical(&graph) {
  if (llvm::none_of(graph.getOps<FusedOp>(), [](FusedOp x) {
        return llvm::any_of(x.getOperands(), isOpen) || llvm::any_of(x.getResults(), isOpen);
      }))
    return;
  typical = &copy;
  IRMapping copies;
  for (Value argument : graph.getArguments())
    copies.map(argument, copy.addArgument(argument.getType(), argument.getLoc()));
  for (Operation &op : graph) {
    copy.push_back(op.clone(copies));
    originals[&copy.back()] = dyn_cast<FusedOp>(op);
  }
  copy.walk([](Block *block) {
    llvm::for_each(block->getArguments(), makeTypical);
    for (Operation &op : *block)
      llvm::for_each(op.getResults(), makeTypical);
  });
}

bool TypicalGraph::restore(SmallVectorImpl<FusedOp> &stages, Sizes &block) const {
  if (typical != &copy)
    return true;
  for (FusedOp &stage : stages)
    stage = originals.at(stage);
  // An open dimension keeps its blocks where it can, even if one typically covers it.
  Sizes shape = sizesOf(stages.back().getValue()), chosen = block;
  for (auto [size, extent] : llvm::zip(block, shape))
    size = extent.isFixed() ? size : extent;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    if (extent.isFixed())
      continue;
    if (canFollow(stages, block.with(dim, chosen[dim])))
      block[dim] = chosen[dim];
    else if (chosen[dim] != extent.typical())
      return false;
  }
  return canFollow(stages, block);
}

} // namespace tcc
