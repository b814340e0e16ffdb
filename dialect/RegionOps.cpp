#include "dialect/RegionOps.h"

#include "dialect/Anchors.h"
#include "dialect/Family.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

LogicalResult verifyOrder(Operation *op, Dims order) {
  for (Value result : op->getResults())
    if (failed(verifyRank(op, "result", result, order.size())))
      return failure();
  return verifyDims(op, order, order.size());
}

/// An anchor without a prologue reads memory, and one without an epilogue writes it.
LogicalResult verifyAnchor(FusedOp fused, Anchor anchor) {
  if (!anchor.takesPrologue() &&
      !llvm::all_of(anchor->getOperands(), [&](Value x) { return fused.getOperandFor(x); }))
    return fused.emitOpError() << "computes an operand of an anchor that takes no prologue";
  if (!anchor.takesEpilogue() &&
      !llvm::equal(anchor->getResults(), fused.getBody()->getTerminator()->getOperands()))
    return fused.emitOpError() << "must yield the results of an anchor that takes no epilogue";
  return success();
}

LogicalResult verifySchedule(FusedOp fused, Anchor anchor) {
  if (fused.getTile() && !(anchor && anchor.getProductShape()))
    return fused.emitOpError() << "has a tile, but no product";
  if ((fused.getWinograd() || fused.getSpansGroups()) &&
      !(fused.getTile() && isa<Windowed>(*anchor)))
    return fused.emitOpError() << "has a convolution's schedule, but no tile or no convolution";
  return success();
}

} // namespace

Anchor FusedOp::getAnchor() {
  auto anchors = getOps<Anchor>();
  return anchors.empty() ? Anchor() : *anchors.begin();
}

OpOperand *FusedOp::getOperandFor(Value inner) {
  if (auto unpack = inner.getDefiningOp<UnpackOp>())
    inner = unpack.getInput();
  auto argument = dyn_cast<BlockArgument>(inner);
  return argument ? &getOperation()->getOpOperand(argument.getArgNumber()) : nullptr;
}

bool FusedOp::readsWhole(unsigned operand) {
  Value argument = getBody()->getArgument(operand);
  return getGatherFrom(argument) || llvm::any_of(argument.getUsers(), [](Operation *user) {
           auto anchor = dyn_cast<Anchor>(user);
           return isa<UnpackOp>(user) || (anchor && !anchor.takesPrologue());
         });
}

FusedOp FusedOp::createCopy(OpBuilder &builder, Location location, Value source) {
  auto copy = create(builder, location, source.getType(), source);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&copy.getRegion(), {}, source.getType(), location);
  YieldOp::create(builder, location, body->getArgument(0));
  return copy;
}

LogicalResult FusedOp::verifyRegions() {
  if (int64_t anchors = llvm::range_size(getOps<Anchor>()); anchors > 1)
    return emitOpError() << "holds " << anchors << " anchors, but can hold only one";
  for (Operation &op : *getBody())
    if (!isa<Anchor, Elementwise, GatherOp, ConstantOp, UnpackOp, YieldOp>(op))
      return emitOpError() << "cannot hold " << op.getName();
  if (failed(verifySignature(*this, getRegion(), getOperandTypes())))
    return failure();
  Anchor anchor = getAnchor();
  if (getNumResults() != (anchor ? anchor->getNumResults() : 1))
    return emitOpError() << "needs one result, or as many as its anchor has";
  if ((anchor && failed(verifyAnchor(*this, anchor))) ||
      (getOrder() && failed(verifyOrder(*this, *getOrder()))))
    return failure();
  return verifySchedule(*this, anchor);
}

LogicalResult ChainOp::verifyRegions() {
  if (!llvm::all_of(*getBody(), [](Operation &op) { return isa<FusedOp, YieldOp>(op); }))
    return emitOpError() << "can hold only fused ops";
  if (failed(verifyRank(*this, "result", *this, getBlock().size())) ||
      failed(verifyOrder(*this, getOrder())))
    return failure();
  if (llvm::any_of(getBlock(), [](Extent size) { return size.most() < 1; }))
    return emitOpError() << "has an empty block";
  return verifySignature(*this, getRegion(), getOperandTypes());
}

void addRegionOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/RegionOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/RegionOps.cpp.inc"
