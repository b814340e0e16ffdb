#include "compiler/transforms/Passes.h"
#include "dialect/ControlOps.h"
#include "dialect/Forms.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_HOISTCHECKSPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

void hoistChecks(Block &graph) {
  DenseSet<Value> checked;
  for (CheckOp check : llvm::make_early_inc_range(graph.getOps<CheckOp>()))
    if (!checked.insert(check.getFailed()).second)
      check.erase();

  DenseSet<Operation *> needed;
  SmallVector<Operation *> early;
  for (Operation &op : llvm::reverse(graph)) {
    // A measurement or a loop can fail too.
    bool mayFail = isa<LoopOp>(op) || (!isMemoryEffectFree(&op) && !isa<KeepOp>(op));
    if (!mayFail && !needed.contains(&op))
      continue;
    early.push_back(&op);
    for (Value operand : op.getOperands())
      needed.insert(operand.getDefiningOp());
  }
  for (Operation *op : early)
    op->moveBefore(&graph, graph.begin());
}

struct HoistChecks : impl::HoistChecksPassBase<HoistChecks> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    forEachGraph(getOperation(), [](Block &graph) {
      if (usesState(graph))
        hoistChecks(graph);
    });
  }
};

} // namespace
} // namespace tcc
