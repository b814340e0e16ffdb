#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/codegen/TileLoops.h"
#include "dialect/Forms.h"
#include "dialect/PlanOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_VECTORIZEPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

void vectorize(NestOp op, const Machine &machine) {
  SmallVector<linalg::GenericOp> parts(op.getOps<linalg::GenericOp>());
  IRRewriter rewriter(op);
  rewriter.setInsertionPointToEnd(op.getBody());
  LoopBuilder b(rewriter, op.getLoc());
  // Every lane has the same value of an extent.
  op.walk([&](IndexOp index) {
    if (index->getParentOp() != op)
      index->moveBefore(op);
  });
  emitNest(b, Nest::of(op), machine, /*parallel=*/isa<KernelOp>(op->getParentOp()));
  for (linalg::GenericOp part : parts)
    rewriter.eraseOp(part);
  rewriter.inlineBlockBefore(op.getBody(), op);
  rewriter.eraseOp(op);
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    for (Region &region : op.getRegions())
      llvm::for_each(region, eraseDeadOps);
    if (op.getNumRegions() == 0 && isOpTriviallyDead(&op))
      op.erase();
  }
}

struct Vectorize : impl::VectorizePassBase<Vectorize> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)))
      return signalPassFailure();
    Machine machine = getMachine(getOperation());
    for (auto kernel : getOperation().getOps<KernelOp>()) {
      kernel.walk([&](NestOp op) { vectorize(op, machine); });
      eraseDeadOps(*kernel.getBody());
    }
  }
};

} // namespace
} // namespace tcc
