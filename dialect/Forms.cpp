#include "dialect/Forms.h"

#include "dialect/ControlOps.h"
#include "dialect/ConvOps.h"
#include "dialect/PlanOps.h"
#include "dialect/RegionOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
namespace {

bool isOurTensor(Type type) {
  return hasKnownSizes(type) && toDType(cast<RankedTensorType>(type).getElementType());
}

bool hasLowering(Operation *op) {
  if (auto check = dyn_cast<CheckOp>(op))
    return isOneElement(check.getFailed());
  if (!computes(op))
    return true;
  auto conv = dyn_cast<Conv2dOp>(op);
  Value counted =
      isa<Anchor>(op) && op->getNumOperands() > 0 ? op->getOperand(0) : op->getResult(0);
  return isa<Anchor, Elementwise, GatherOp>(op) && !(conv && conv.getBias()) && !isEmpty(counted) &&
         !isEmpty(op->getResult(0));
}

LogicalResult requireOpOfGraph(Operation *op, Form form) {
  bool isInRegion = isa<FusedOp>(op->getParentOp());
  bool isOfGraph = isa<ShapeRule, ConstantOp, CheckOp, EndForwardOp, InitialValueOp, IfOp, LoopOp,
                       MeasureOp, SeedOp, YieldOp, StateOp, KeepOp, func::ReturnOp>(op);
  bool isOfRegions = form >= Form::Fused && isa<FusedOp>(op);
  bool isOfSchedule = form == Form::Ordered && isa<ChainOp, UnpackOp>(op);
  if (!isOfGraph && !isOfRegions && !isOfSchedule)
    return op->emitOpError() << "has no place in the graph at this stage";
  if (form >= Form::Decomposed && !hasLowering(op))
    return op->emitOpError() << "needs tcc-decompose first";
  if (form >= Form::Fused && computes(op) && !isInRegion)
    return op->emitOpError() << "needs tcc-fuse first";
  if (form == Form::Ordered && isa<FusedOp, ConcatOp>(op) && !op->hasAttr("order"))
    return op->emitOpError() << "needs tcc-assign-layout first";
  return success();
}

LogicalResult requireFunction(Operation &op, Form form) {
  if (form == Form::Kernels)
    return isa<KernelOp, PlanOp>(op) ? success()
                                     : op.emitOpError() << "needs tcc-lower-to-linalg first";
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function || !function.getBody().hasOneBlock())
    return op.emitOpError() << "is no function of one block";
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
    if (!isOurTensor(type))
      return op.emitOpError() << "has " << type
                              << ", but this stage works on tensors with known sizes";
  if (Operation *early = findUnmeasuredUse(function.front()))
    return early->emitOpError() << "uses an extent where that is not measured";
  WalkResult walked = function.getBody().walk<WalkOrder::PreOrder>(
      [&](Operation *inner) { return WalkResult(requireOpOfGraph(inner, form)); });
  return failure(walked.wasInterrupted());
}

} // namespace

bool computes(Operation *op) {
  return isa_and_nonnull<ShapeRule>(op) && !isView(op) && !isa<ConcatOp>(op);
}

LogicalResult requireForm(ModuleOp module, Form form) {
  return success(llvm::all_of(module.getOps(),
                              [&](Operation &op) { return succeeded(requireFunction(op, form)); }));
}

} // namespace tcc
