#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/ControlOps.h"
#include "dialect/Forms.h"
#include "dialect/ShapeOps.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_SINKCONSTANTSPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

Value copyConstant(OpBuilder &builder, Value value, IRMapping &copies) {
  if (!copies.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      copyConstant(builder, operand, copies);
    builder.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookup(value);
}

void sinkInto(Operation &op, const DenseSet<Value> &constants) {
  // A branch's condition is no argument, and what a loop carries changes.
  unsigned first = isa<IfOp>(op) ? 1 : op.getNumResults(), skipped = isa<IfOp>(op);
  for (unsigned index = op.getNumOperands(); index-- > first;) {
    if (!constants.contains(op.getOperand(index)))
      continue;
    for (Region &region : op.getRegions()) {
      OpBuilder builder(region);
      IRMapping copies;
      region.getArgument(index - skipped)
          .replaceAllUsesWith(copyConstant(builder, op.getOperand(index), copies));
      region.eraseArgument(index - skipped);
    }
    op.eraseOperand(index);
  }
}

void sinkIn(Block &graph) {
  DenseSet<Value> constants;
  for (Operation &op : graph) {
    if (holdsGraphs(&op)) {
      sinkInto(op, constants);
      for (Region &region : op.getRegions())
        sinkIn(region.front());
    } else if (isa<ConstantOp, ShapeRule>(op) && !isa<RangeOp, Product>(op) &&
               !isOpen(op.getResult(0)) &&
               llvm::all_of(op.getOperands(), [&](Value x) { return constants.contains(x); })) {
      constants.insert(op.getResult(0));
    }
  }
}

struct SinkConstants : impl::SinkConstantsPassBase<SinkConstants> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    for (Operation &function : getOperation())
      sinkIn(function.getRegion(0).front());
    eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tcc
