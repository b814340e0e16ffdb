#include "dialect/ControlOps.h"

#include "dialect/Family.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {

void forEachGraph(Operation *root, function_ref<void(Block &)> visit) {
  SmallVector<Block *> graphs;
  root->walk([&](Block *block) {
    if (isa<func::FuncOp, IfOp>(block->getParentOp()))
      graphs.push_back(block);
  });
  for (Block *graph : graphs)
    visit(*graph);
}

LogicalResult verifySignature(Operation *op, Region &region, TypeRange arguments) {
  Block &body = region.front();
  if (!llvm::equal(body.getArgumentTypes(), arguments))
    return op->emitOpError() << "needs one block argument of the same type for each input";
  auto yield = dyn_cast<YieldOp>(body.getTerminator());
  if (!yield || !llvm::equal(yield.getOperandTypes(), op->getResultTypes()))
    return op->emitOpError() << "must yield " << op->getResultTypes();
  return success();
}

LogicalResult YieldOp::verify() {
  if ((*this)->getParentOp()->getDialect() != (*this)->getDialect())
    return emitOpError() << "can end only the region of a tcc op";
  return success();
}

LogicalResult IfOp::verifyRegions() {
  if (failed(verifyRank(*this, "condition", getCondition(), 0)) ||
      failed(verifySignature(*this, getIfTrue(), getInputs().getTypes())))
    return failure();
  return verifySignature(*this, getIfFalse(), getInputs().getTypes());
}

void addControlOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/ControlOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/ControlOps.cpp.inc"
