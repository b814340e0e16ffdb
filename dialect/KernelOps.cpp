#include "dialect/KernelOps.h"

#include "dialect/Family.h"
#include "dialect/PlanOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace tcc {
namespace {

bool isLinear(AffineMap map) {
  bool linear = map.getNumSymbols() == 0;
  map.walkExprs([&](AffineExpr expr) {
    linear &= !isa<AffineBinaryOpExpr>(expr) || expr.getKind() == AffineExprKind::Add ||
              expr.getKind() == AffineExprKind::Mul;
  });
  return linear;
}

LogicalResult verifyAccesses(linalg::GenericOp op) {
  for (Value operand : op.getOperands())
    if (!ViewParts::of(operand).view && !operand.getDefiningOp<AccumulatorOp>())
      return op.emitOpError() << "has an operand that is neither a view nor an accumulator";
  for (auto gather : op.getBody()->getOps<memref::LoadOp>())
    if (!gather.getMemref().getDefiningOp<ViewOp>())
      return gather.emitOpError() << "must read a view";
  if (op.getOutputs().empty() || !llvm::all_of(op.getIndexingMapsArray(), isLinear))
    return op.emitOpError() << "needs an output, and indices that are linear in its loops";
  return success();
}

LogicalResult verifyReduction(NestOp nest, ArrayRef<linalg::GenericOp> ops) {
  if (ops.size() < 2)
    return nest.emitOpError() << "reduces, and so needs a fill and then its steps";
  linalg::GenericOp fill = ops[0], steps = ops[1], last = ops.back();
  if (!fill.getInputs().empty() || fill.getBody()->getOperations().size() != 1 ||
      steps.getOutputs().size() != 1)
    return nest.emitOpError() << "must start by filling its one result with a value";
  bool hasEpilogue = steps.getOutputs().front().getDefiningOp<AccumulatorOp>();
  if (ops.size() != 2 + hasEpilogue ||
      (hasEpilogue && last.getNumLoops() != steps.getNumParallelLoops()))
    return nest.emitOpError()
           << "needs one epilogue over its results if it has an accumulator, and else none";
  if (nest.getWidens() && steps.getBody()->getOps<arith::ExtFOp>().empty())
    return nest.emitOpError() << "widens no term";
  if (int64_t loop = nest.getVectorLoop().value_or(0);
      nest.getTile() && (loop < 0 || loop >= steps.getNumParallelLoops()))
    return nest.emitOpError() << "has no parallel loop " << loop;
  return success();
}

KernelOp findTaskKernel(Operation *op) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (kernel && kernel.getTasks() && kernel.getScratch())
    return kernel;
  op->emitOpError() << "belongs in a kernel that has tasks";
  return nullptr;
}

} // namespace

Symbol localSymbol(int64_t number, int64_t typical, int64_t most) {
  return {"_" + std::to_string(number), 0, typical, most};
}

bool isLocal(const Symbol &symbol) { return symbol.name.starts_with('_'); }

ViewParts ViewParts::of(Value memref) {
  ViewParts parts;
  if ((parts.padded = memref.getDefiningOp<PaddedOp>()))
    memref = parts.padded.getSource();
  if ((parts.panels = memref.getDefiningOp<PanelsOp>()))
    memref = parts.panels.getSource();
  parts.view = memref.getDefiningOp<ViewOp>();
  return parts;
}

LogicalResult NestOp::verifyRegions() {
  SmallVector<linalg::GenericOp> ops(getOps<linalg::GenericOp>());
  if (!llvm::all_of(ops, [](auto op) { return succeeded(verifyAccesses(op)); }))
    return failure();
  if (getTile().has_value() != getVectorLoop().has_value())
    return emitOpError() << "needs both a tile and its vector loop, or neither";
  if (getReduction())
    return verifyReduction(*this, ops);
  if (ops.size() != 1 || ops[0].getNumReductionLoops() > 0 || getTile() ||
      !getOps<AccumulatorOp>().empty())
    return emitOpError() << "does not reduce, and so must hold just one parallel linalg op";
  return success();
}

LogicalResult ViewOp::verify() {
  if (getStrides().size() != getType().getRank())
    return emitOpError() << "has " << getStrides().size() << " strides for " << getType();
  Layout layout{Shape(getType().getShape()), getStrides().typical(), getStart().typical()};
  if (getSizes().typical() != layout.shape)
    return emitOpError() << "is typically " << formatShape(getSizes().typical()) << ", not "
                         << getType();
  // A tile has elements even if its buffer is typically empty, and then only serves other extents.
  bool isTypicallyUnused = getSource().getType().getDimSize(0) == 0;
  if (!getOffset() && layout.span() > 0 && !isTypicallyUnused &&
      (layout.offset < 0 || layout.offset + layout.span() > getSource().getType().getDimSize(0)))
    return emitOpError() << "reaches outside " << getSource().getType();
  return success();
}

LogicalResult PanelsOp::verify() {
  Dims source = getSource().getType().getShape(), result = getType().getShape();
  if (source.size() != result.size() + 1 || getDim() < 0 || getDim() >= result.size() ||
      result[getDim()] > source[getDim()] * source.back())
    return emitOpError() << "cannot make " << formatShape(result) << " from panels of "
                         << formatShape(source);
  return success();
}

LogicalResult PaddedOp::verify() {
  if (getLow().size() != getType().getRank() || getLow().size() != getSource().getType().getRank())
    return emitOpError() << "needs one amount of padding for each dimension";
  return success();
}

LogicalResult TaskOp::verify() { return success(findTaskKernel(*this)); }

LogicalResult ScratchOp::verify() {
  if (!getOffset())
    return success();
  KernelOp kernel = findTaskKernel(*this);
  int64_t offset = getOffset()->typical();
  if (kernel && (offset < 0 || offset + bytesOf(getType()) > kernel.getScratch()->typical()))
    return emitOpError() << "lies outside the scratch memory of " << kernel.getScratch()->typical()
                         << " bytes";
  return success(kernel);
}

LogicalResult BindOp::verify() {
  const Symbol *symbol = getSymbol().asSymbol();
  return symbol && isLocal(*symbol)
             ? success()
             : emitOpError() << "needs a symbol whose name starts with an underscore";
}

LogicalResult DotOp::verify() {
  auto withElements = [&](Type element) {
    auto lanes = dyn_cast<VectorType>(getLhs().getType());
    return lanes && lanes.getRank() == 1 ? Type(lanes.clone(element)) : element;
  };
  Builder builder(getContext());
  Type words = withElements(builder.getI32Type());
  if (getLhs().getType() != words ||
      (getType() != words && getType() != withElements(builder.getF32Type())))
    return emitOpError() << "needs words of i32, and for each a sum of i32 or f32";
  return success();
}

LogicalResult ShortDotsOp::verify() {
  auto lanes = dyn_cast<VectorType>(getType());
  if (!(lanes && lanes.getRank() == 1 ? lanes.getElementType() : getType()).isInteger(32) ||
      getRun() < 1)
    return emitOpError() << "needs words and sums of i32, and a positive run";
  return success();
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
