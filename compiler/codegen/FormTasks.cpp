#include "compiler/codegen/Passes.h"
#include "dialect/Forms.h"
#include "dialect/KernelOps.h"
#include "dialect/PlanOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_FORMTASKSPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// Stacks the scratch buffers of a block from `offset`, and returns the highest end.
Extent stackScratch(Block &block, Extent offset) {
  Extent highest = offset;
  for (Operation &op : block) {
    if (auto buffer = dyn_cast<ScratchOp>(op)) {
      buffer.setOffset(offset);
      highest = larger(highest, offset += alignedBytes(buffer));
    }
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        highest = larger(highest, stackScratch(inner, offset));
  }
  return highest;
}

std::optional<Extent> countTasks(scf::ForallOp loop) {
  if (loop.getDynamicUpperBound().empty())
    return loop.getStaticUpperBound().front();
  auto count = loop.getDynamicUpperBound().front().getDefiningOp<IndexOp>();
  return count ? std::optional(count.getValue()) : std::nullopt;
}

void keepOneTask(KernelOp kernel) {
  auto loops = kernel.getOps<scf::ForallOp>();
  if (loops.empty())
    return kernel.setTasks(1);
  scf::ForallOp loop = *loops.begin();
  kernel.setTasks(countTasks(loop));
  IRRewriter rewriter(loop);
  rewriter.eraseOp(loop.getTerminator());
  rewriter.inlineBlockBefore(
      loop.getBody(), loop,
      Value(TaskOp::create(rewriter, loop.getLoc(), rewriter.getIndexType())));
  rewriter.eraseOp(loop);
}

/// Every task runs what lies outside the loop over the tasks, so that may have no effects.
WalkResult requireTaskLoop(Operation *op) {
  if (isa<memref::AllocOp>(op))
    return op->emitOpError() << "allocates, which a kernel may not";
  auto loop = dyn_cast<scf::ForallOp>(op);
  if (!loop)
    return WalkResult::advance();
  bool isAlone = llvm::all_of(*op->getBlock(),
                              [&](Operation &other) { return &other == op || isPure(&other); });
  if (!isa<KernelOp>(op->getParentOp()) || !isAlone || loop.getRank() != 1 ||
      !loop.isNormalized() || !countTasks(loop) || loop.getNumResults() > 0)
    return op->emitOpError() << "must be all that its kernel does, and count its tasks from zero";
  return WalkResult::advance();
}

struct FormTasks : impl::FormTasksPassBase<FormTasks> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)) ||
        getOperation().walk(requireTaskLoop).wasInterrupted())
      return signalPassFailure();
    for (auto kernel : getOperation().getOps<KernelOp>())
      if (!kernel.getTasks()) {
        kernel.setScratch(stackScratch(*kernel.getBody(), 0));
        keepOneTask(kernel);
      }
  }
};

} // namespace
} // namespace tcc
