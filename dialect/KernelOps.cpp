#include "dialect/KernelOps.h"

#include "dialect/Anchors.h"
#include "dialect/Family.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

LogicalResult verifySignature(Operation *op) {
  Block &body = op->getRegion(0).front();
  if (!llvm::equal(body.getArgumentTypes(), op->getOperandTypes()))
    return op->emitOpError() << "needs one block argument of the same type for each operand";
  auto yield = dyn_cast<YieldOp>(body.getTerminator());
  if (!yield || yield.getValue().getType() != op->getResult(0).getType())
    return op->emitOpError() << "must yield " << op->getResult(0).getType();
  return success();
}

bool isAnchor(Operation &op) {
  return !isa<Elementwise, GatherOp, ConstantOp, UnpackOp, YieldOp>(op);
}

} // namespace

Operation *FusedOp::getAnchor() {
  auto anchor = llvm::find_if(*getBody(), isAnchor);
  return anchor == getBody()->end() ? nullptr : &*anchor;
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
           return isa<UnpackOp>(user) || (isAnchor(*user) && !isa<ReduceOp>(user));
         });
}

FusedOp FusedOp::createCopy(OpBuilder &builder, Location location, Value source) {
  auto copy = create(builder, location, source.getType(), source, nullptr, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&copy.getRegion(), {}, source.getType(), location);
  YieldOp::create(builder, location, body->getArgument(0));
  return copy;
}

LogicalResult FusedOp::verifyRegions() {
  if (int64_t anchors = llvm::count_if(*getBody(), isAnchor); anchors > 1)
    return emitOpError() << "holds " << anchors << " anchors, but can hold only one";
  if (getOrder() && (failed(verifyRank(*this, "result", *this, getOrder()->size())) ||
                     failed(verifyDims(*this, *getOrder(), rankOf(*this)))))
    return failure();
  return verifySignature(*this);
}

LogicalResult ChainOp::verifyRegions() {
  if (!llvm::all_of(*getBody(), [](Operation &op) { return isa<FusedOp, YieldOp>(op); }))
    return emitOpError() << "can hold only fused ops";
  if (failed(verifyRank(*this, "result", *this, getBlock().size())))
    return failure();
  return verifySignature(*this);
}

void addKernelOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/KernelOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/KernelOps.cpp.inc"
