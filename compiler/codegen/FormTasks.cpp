#include "compiler/codegen/Alignment.h"
#include "compiler/codegen/Passes.h"
#include "dialect/Forms.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_FORMTASKSPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// Stacks the scratch buffers of a block from `offset`, and returns the highest end.
int64_t stackScratch(Block &block, int64_t offset,
                     SmallVector<std::pair<memref::AllocaOp, int64_t>> &placed) {
  int64_t highest = offset;
  for (Operation &op : block) {
    if (auto alloca = dyn_cast<memref::AllocaOp>(op)) {
      placed.emplace_back(alloca, offset);
      highest = std::max(highest, offset += alignedBytes(alloca.getType()));
    }
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        highest = std::max(highest, stackScratch(inner, offset, placed));
  }
  return highest;
}

void placeScratch(KernelOp kernel) {
  IRRewriter rewriter(kernel);
  SmallVector<std::pair<memref::AllocaOp, int64_t>> placed;
  kernel.setScratch(stackScratch(*kernel.getBody(), 0, placed));
  for (auto [alloca, offset] : placed) {
    rewriter.setInsertionPoint(alloca);
    rewriter.replaceOpWithNewOp<ScratchOp>(alloca, alloca.getType(), offset);
  }
}

void keepOneTask(KernelOp kernel) {
  auto loops = kernel.getOps<scf::ForallOp>();
  if (loops.empty())
    return kernel.setTasks(1);
  scf::ForallOp loop = *loops.begin();
  kernel.setTasks(loop.getStaticUpperBound().front());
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
      !loop.isNormalized() || !loop.getDynamicUpperBound().empty() || loop.getNumResults() > 0)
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
        placeScratch(kernel);
        keepOneTask(kernel);
      }
  }
};

} // namespace
} // namespace tcc
