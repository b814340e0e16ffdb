#include "compiler/lowering/Loops.h"
#include "compiler/lowering/Passes.h"
#include "dialect/Forms.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_LOWERTOLOOPSPASS
#include "compiler/lowering/Passes.h.inc"

namespace {

void lowerView(IRRewriter &rewriter, ViewOp view) {
  LoopBuilder b(rewriter, view.getLoc());
  auto indices = [&](const Sizes &extents) {
    return llvm::map_to_vector(extents, [&](Extent x) -> OpFoldResult {
      return x.isFixed() ? OpFoldResult(rewriter.getIndexAttr(x.fixed())) : Value(b.index(x));
    });
  };
  auto inType = [](ArrayRef<OpFoldResult> values) { return decomposeMixedValues(values).first; };
  SmallVector<OpFoldResult> offset = indices(view.getStart());
  SmallVector<OpFoldResult> sizes = indices(view.getSizes()), strides = indices(view.getStrides());
  if (view.getOffset())
    offset[0] = Value(b.scalar(view.getOffset()) + b.index(view.getStart()));
  auto type = MemRefType::get(
      inType(sizes), view.getType().getElementType(),
      StridedLayoutAttr::get(view.getContext(), inType(offset)[0], inType(strides)));
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(view, type, view.getSource(), offset[0],
                                                         sizes, strides);
}

LogicalResult lowerOp(IRRewriter &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  if (isa<PaddedOp, PanelsOp, WordsOp, AccumulatorOp>(op))
    return op->emitOpError() << "needs tcc-vectorize";
  if (auto view = dyn_cast<ViewOp>(op)) {
    lowerView(rewriter, view);
  } else if (auto nest = dyn_cast<NestOp>(op)) {
    rewriter.inlineBlockBefore(nest.getBody(), nest);
    rewriter.eraseOp(nest);
  } else if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    if (failed(linalg::linalgOpToLoops(rewriter, generic)))
      return failure();
    rewriter.eraseOp(generic);
  }
  return success();
}

struct LowerToLoops : impl::LowerToLoopsPassBase<LowerToLoops> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    if (getOperation()
            .walk([&](Operation *op) { return WalkResult(lowerOp(rewriter, op)); })
            .wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace tcc
