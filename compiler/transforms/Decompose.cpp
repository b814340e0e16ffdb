#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_DECOMPOSEPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

constexpr int64_t widestOpenBorder = 4;

Value decomposeComposite(TensorBuilder &b, Operation *op) {
  auto composite = dyn_cast<Decomposable>(op);
  return composite ? composite.decompose(b) : nullptr;
}

Value splitOffBias(TensorBuilder &b, Operation *op) {
  auto conv = dyn_cast<Conv2dOp>(op);
  if (!conv || !conv.getBias())
    return nullptr;
  Value product = b.rebuild(op, {conv.getInput(), conv.getWeight()});
  return b.add(product, b.alongDim(conv.getBias(), 1, 4));
}

Value mirrorConstantWeights(TensorBuilder &b, Operation *op) {
  auto conv = dyn_cast<Conv2dOp>(op);
  if (!conv || !conv.getMirrored() || !getConstantView(conv.getWeight()))
    return nullptr;
  return b.conv2d(conv.getInput(), b.flip(b.flip(conv.getWeight(), 2), 3), conv.getBias(),
                  conv.getStride(), conv.getPadding(), conv.getDilation(), conv.getGroups());
}

Value dropDetach(TensorBuilder &, Operation *op) {
  return isa<DetachOp>(op) ? op->getOperand(0) : nullptr;
}

Value storePaddingAlong(TensorBuilder &b, Operation *op, ArrayRef<int> axes) {
  auto windowed = dyn_cast<Windowed>(op);
  if (!windowed)
    return nullptr;
  Sizes low = Sizes::repeat(4, 0), high = low;
  Shape padding(4, 0);
  for (int axis : {0, 1}) {
    Window window = getWindow(op, axis);
    // Without `ceil_mode`, the padding must itself say where the last window ends.
    bool isStored = llvm::is_contained(axes, axis) || window.ceilMode;
    if (isStored) {
      low[2 + axis] = window.padBefore;
      high[2 + axis] = window.ceilMode ? larger(window.excess(), 0) : window.overhang();
    } else {
      std::tie(padding[axis], padding[2 + axis]) = std::pair(window.padBefore, window.padAfter);
    }
  }
  if (low[2] + low[3] + high[2] + high[3] == 0)
    return nullptr;
  SmallVector<Value> operands(op->getOperands());
  Value &x = operands.front();
  x = b.pad(x, b.scalar(x, windowed.getPaddingValue()), low, high);
  return withPadding(b, op, operands, padding);
}

Value storePadding(TensorBuilder &b, Operation *op) { return storePaddingAlong(b, op, {0, 1}); }

/// Skipping the border takes code for each tap that meets it, and vectors that run along channels.
Value storeAwkwardPadding(TensorBuilder &b, Operation *op) {
  if (!hasWindows(op))
    return nullptr;
  auto isWide = [](const Window &window) {
    int64_t outputs = ceilDiv(std::max(window.padBefore, window.overhang()), window.stride);
    return outputs > 40 || (outputs > 8 && window.kernel > 16);
  };
  bool awkward = isWide(getWindow(op, 0)) || isWide(getWindow(op, 1)) || prefersPlanes(op);
  if (awkward)
    return storePadding(b, op);
  // In a row of run-time length, only the first and the last tile can skip a border.
  int axis = extentOf(op->getResult(0), 3) == 1 ? 0 : 1;
  Window row = getWindow(op, axis);
  bool exceedsTile = std::max(row.padBefore, row.overhang()) > widestOpenBorder * row.stride;
  return !row.input.isFixed() && exceedsTile ? storePaddingAlong(b, op, axis) : nullptr;
}

struct Decompose : impl::DecomposePassBase<Decompose> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    getOperation().walk([](CheckOp check) {
      OpBuilder builder(check);
      TensorBuilder b(builder, check.getLoc());
      Value failed = check.getFailed();
      check.getFailedMutable().assign(
          b.reduce(Reduction::Max, failed, identityPermutation(rankOf(failed))));
    });
    applyRules(getOperation(),
               {foldConstant, streams ? streamAttention : unstreamAttention, decomposeComposite,
                dropDetach, splitOffBias, mirrorConstantWeights, widenSum, splitLongReduction,
                explicitPadding ? storePadding : storeAwkwardPadding});
    getOperation().walk([](CheckOp check) {
      if (getSplat(check.getFailed()) == 0)
        check.erase();
    });
  }
};

} // namespace
} // namespace tcc
