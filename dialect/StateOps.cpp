#include "dialect/StateOps.h"

#include "dialect/ElementwiseOps.h"
#include "dialect/Family.h"
#include "dialect/IrregularOps.h"
#include "dialect/ShapeOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace tcc {
namespace {

LogicalResult verifyKeptTensor(Operation *op, Value tensor) {
  if (!isa<func::FuncOp>(op->getParentOp()))
    return op->emitOpError() << "belongs in the graph of an entry point";
  if (isOpen(tensor) || rankOf(tensor) > maxRank || product(shapeOf(tensor)) > maxElements)
    return op->emitOpError() << "needs a fixed shape of at most 2^40 elements, not "
                             << sizesOf(tensor).format();
  return success();
}

} // namespace

StateOp findState(Value value) {
  Operation *op = value.getDefiningOp();
  while (isView(op) || isa_and_nonnull<CastOp, ScatterOp>(op))
    op = op->getOperand(0).getDefiningOp();
  return dyn_cast_or_null<StateOp>(op);
}

bool usesState(Block &graph) {
  return llvm::any_of(graph, [](Operation &op) { return isa<StateOp, KeepOp>(op); });
}

LogicalResult StateOp::verify() {
  if (failed(verifyKeptTensor(*this, *this)))
    return failure();
  ElementsAttr initial = getValueAttr();
  auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(initial);
  bool isWhole = resource ? resource.getData().size() == bytesOf(*this)
                          : isa_and_nonnull<DenseIntOrFPElementsAttr>(initial);
  if (initial && (initial.getType() != getType() || !isWhole))
    return emitOpError() << "needs a dense initial value of its own type";
  return success();
}

LogicalResult KeepOp::verify() { return verifyKeptTensor(*this, getInput()); }

void addStateOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/StateOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/StateOps.cpp.inc"
