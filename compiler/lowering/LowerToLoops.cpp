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
  MLIRContext *context = view.getContext();
  MemRefType type = view.getType();
  OpFoldResult offset = rewriter.getIndexAttr(view.getStart());
  if (view.getOffset())
    offset = rewriter.createOrFold<arith::AddIOp>(
        view.getLoc(), view.getOffset(),
        arith::ConstantIndexOp::create(rewriter, view.getLoc(), view.getStart()));
  auto strided = StridedLayoutAttr::get(
      context, view.getOffset() ? ShapedType::kDynamic : view.getStart(), view.getStrides());
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      view, MemRefType::get(type.getShape(), type.getElementType(), strided), view.getSource(),
      offset, getAsIndexOpFoldResult(context, type.getShape()),
      getAsIndexOpFoldResult(context, view.getStrides()));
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
