#include "dialect/ControlOps.h"

#include "dialect/Family.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

using namespace mlir;

namespace tcc {

void forEachGraph(Operation *root, function_ref<void(Block &)> visit) {
  SmallVector<Block *> graphs;
  root->walk([&](Block *block) {
    if (isa<func::FuncOp, IfOp, LoopOp>(block->getParentOp()))
      graphs.push_back(block);
  });
  for (Block *graph : graphs)
    visit(*graph);
}

std::vector<Symbol> findMeasured(Operation *op) {
  std::vector<Symbol> symbols;
  op->walk([&](MeasureOp measure) { symbols.push_back(*measure.getSymbol().asSymbol()); });
  return symbols;
}

static Operation *findUnmeasuredUse(Block &graph, std::set<Symbol> unknown) {
  auto isUnknown = [&](SizesAttr sizes) {
    auto dependsOnOne = [&](Extent x) {
      return x.dependsOn([&](const Symbol &y) { return unknown.contains(y); });
    };
    return llvm::any_of(toSizes(sizes), dependsOnOne) ? WalkResult::interrupt()
                                                      : WalkResult::advance();
  };
  for (Operation &op : graph) {
    if (auto measure = dyn_cast<MeasureOp>(op);
        measure && !unknown.erase(*measure.getSymbol().asSymbol()))
      return &op;
    if (op.getAttrDictionary().walk(isUnknown).wasInterrupted() ||
        llvm::any_of(op.getResultTypes(),
                     [&](Type x) { return x.walk(isUnknown).wasInterrupted(); }))
      return &op;
    for (Region &region : holdsGraphs(&op) ? op.getRegions() : MutableArrayRef<Region>())
      if (Operation *found = findUnmeasuredUse(region.front(), unknown))
        return found;
  }
  return nullptr;
}

Operation *findUnmeasuredUse(Block &graph) {
  std::vector<Symbol> all = findMeasured(graph.getParentOp());
  return all.empty() ? nullptr : findUnmeasuredUse(graph, {all.begin(), all.end()});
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

LogicalResult LoopOp::verifyRegions() {
  if (getNumResults() == 0 ||
      !llvm::equal(getInputs().take_front(getNumResults()).getTypes(), getResultTypes()) ||
      dtypeOf(getResult(0)) != DType::Bool || rankOf(getResult(0)) != 0)
    return emitOpError()
           << "must start with an input for each result, of which the first is one bool";
  return verifySignature(*this, getRegion(), getInputs().getTypes());
}

LogicalResult MeasureOp::verify() {
  const Symbol *symbol = getSymbol().asSymbol();
  if (!symbol || symbol->least != 0)
    return emitOpError() << "needs a symbol whose range starts at zero";
  return success();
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
