#include "compiler/lowering/Region.h"
#include "dialect/Anchors.h"
#include "dialect/Blocks.h"

using namespace mlir;

namespace tcc {
namespace {

View part(View view, const Box &box) {
  for (size_t dim = 0; dim < box.size.size(); ++dim)
    view = view.sliced(dim, box.start[dim], box.size[dim]);
  return view;
}

/// Along a fixed extent, the blocks at the edges get code of their own, since they have other sizes
/// and padding than the rest. Along an open one, sizes are formulas of the block's position.
class ChainLowering {
public:
  ChainLowering(LinalgBuilder &b, ChainOp chain, ArrayRef<View> operands, const View &result)
      : b(b), chain(chain), operands(operands), result(result),
        stages(chain.getBody()->getOps<FusedOp>()), runs(rankOf(chain)) {
    for (auto [extent, size] : llvm::zip(sizesOf(chain), chain.getBlock()))
      grid.push_back(ceilDiv(extent, size));
  }

  void build() {
    Dims order = *stages.back().getOrder();
    b.forAll(grid.count(), [&](Scalar task) {
      SmallVector<Scalar> digits = b.delinearize(task, grid.permuted(order));
      for (int64_t digit : invertPermutation(order))
        position.push_back(digits[digit]);
      for (auto [count, index] : llvm::zip(grid, position))
        origin.push_back(count.isFixed() ? 0 : b.bind(index));
      dispatchFrom(0);
    });
  }

private:
  SmallVector<Box> boxesAt(Dims at) {
    Sizes block = origin;
    for (auto [index, shift] : llvm::zip(block, at))
      index += shift;
    return neededBoxes(stages, Box::blockOf(sizesOf(chain), chain.getBlock(), block)).value();
  }

  static Extent padTop(FusedOp stage, const Box &box) {
    if (!hasWindows(stage.getAnchor()))
      return 0;
    return larger(-getWindow(stage.getAnchor(), 0).position(box.start[2], 0), 0);
  }

  Sizes signature(Dims at) {
    Sizes signature;
    for (auto [stage, box] : llvm::zip(stages, boxesAt(at))) {
      llvm::append_range(signature, box.size);
      signature.push_back(padTop(stage, box));
      for (unsigned operand = 0; operand < stage->getNumOperands(); ++operand)
        llvm::append_range(signature, neededBox(stage, operand, box)->size);
    }
    return signature;
  }

  void dispatchFrom(size_t dim) {
    if (dim == grid.size())
      return buildBlock();
    auto signatureAt = [&](int64_t index) {
      Shape at(grid.size(), 0);
      at[dim] = index;
      return signature(at);
    };
    b.dispatch(position[dim], findRuns(grid[dim].isFixed() ? grid[dim].fixed() : 1, signatureAt),
               [&](Run run) {
                 runs[dim] = run;
                 dispatchFrom(dim + 1);
               });
  }

  /// A view that is known for any one block, and within the current runs moves evenly with it.
  View follow(function_ref<View(ArrayRef<Box>)> viewFor) {
    Shape first = llvm::map_to_vector<6>(runs, [](Run run) { return run.first; });
    View view = viewFor(boxesAt(first));
    Extent start = view.layout.offset;
    for (size_t dim = 0; dim < grid.size(); ++dim) {
      if (runs[dim].count == 1)
        continue;
      Shape next = first;
      ++next[dim];
      Extent step = viewFor(boxesAt(next)).layout.offset - start;
      view.offset = b.addScaled(view.offset, position[dim], step);
      view.layout.offset -= step * first[dim];
    }
    return view;
  }

  void buildBlock() {
    SmallVector<Box> boxes = boxesAt(llvm::map_to_vector(runs, [](Run run) { return run.first; }));
    SmallVector<View> results;
    for (size_t i = 0; i < stages.size(); ++i) {
      FusedOp stage = stages[i];
      SmallVector<View> inputs;
      for (OpOperand &use : stage->getOpOperands())
        inputs.push_back(follow([&](ArrayRef<Box> all) {
          Box needed = *neededBox(stage, use.getOperandNumber(), all[i]);
          if (auto argument = dyn_cast<BlockArgument>(use.get()))
            return part(operands[argument.getArgNumber()], needed);
          size_t producer = llvm::find(stages, use.get().getDefiningOp<FusedOp>()) - stages.begin();
          for (auto [start, stored] : llvm::zip(needed.start, all[producer].start))
            start -= stored;
          return part(results[producer], needed);
        }));
      if (stage == stages.back())
        results.push_back(follow([&](ArrayRef<Box> all) { return part(result, all.back()); }));
      else
        results.push_back(b.scratch(boxes[i].size, *stage.getOrder(),
                                    storageType(typeOf(stage.getValue()).getElementType())));
      BoundRegion region(stage, inputs, results.back());
      region.padTop = padTop(stage, boxes[i]);
      lowerRegion(b, region);
    }
  }

  LinalgBuilder &b;
  ChainOp chain;
  ArrayRef<View> operands;
  const View &result;
  SmallVector<FusedOp> stages;
  Sizes grid;
  /// The position as an extent along each open dimension, and otherwise zero.
  Sizes origin;
  SmallVector<Scalar> position;
  /// Per dimension, the run of blocks whose code is being built.
  SmallVector<Run> runs;
};

} // namespace

void lowerChain(LinalgBuilder &b, ChainOp chain, ArrayRef<View> operands, const View &result) {
  ChainLowering(b, chain, operands, result).build();
}

} // namespace tcc
