#include "dialect/ShapeOps.h"

#include "dialect/Family.h"
#include "extents/Text.h"

#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

namespace tcc {
namespace {

ParseResult parseOptionalName(OpAsmParser &parser, StringAttr &name) {
  std::string text;
  if (succeeded(parser.parseOptionalString(&text)))
    name = parser.getBuilder().getStringAttr(text);
  return success();
}

void printOptionalName(OpAsmPrinter &printer, Operation *, StringAttr name) {
  if (name)
    printer.printAttributeWithoutType(name);
}

OpFoldResult inputIfSameType(Operation *op) {
  Value input = op->getOperand(0);
  return input.getType() == op->getResult(0).getType() ? input : nullptr;
}

/// Folds an op whose result depends only on its type and the start of a chain of such ops.
template <typename Op>
OpFoldResult foldChain(Op op) {
  if (OpFoldResult input = inputIfSameType(op))
    return input;
  auto inner = op.getInput().template getDefiningOp<Op>();
  if (!inner)
    return nullptr;
  op.getInputMutable().assign(inner.getInput());
  return op.getResult();
}

LogicalResult verifySlice(Operation *op, Value input, int64_t dim, Extent start, Extent size,
                          int64_t step) {
  Extent extent = extentOf(input, dim),
         end = step == 1 ? start + size : start + larger((size - 1) * step + 1, 0);
  if (step < 1 || !assumeAtMost(0, size) || !assumeAtMost(0, start) || !assumeAtMost(end, extent))
    return op->emitOpError() << "cannot take " << formatExtent(size) << " positions from "
                             << formatExtent(start) << " with step " << step << " out of "
                             << formatExtent(extent);
  return success();
}

} // namespace

bool isView(Operation *op) {
  return isa_and_nonnull<ReshapeOp, TransposeOp, SliceOp, BroadcastOp>(op);
}

std::optional<Layout> applyView(Operation *view, const Layout &input) {
  auto slice = dyn_cast<SliceOp>(view);
  if (isOpen(view->getResult(0)) || (slice && !slice.getStart().isFixed()))
    return std::nullopt;
  std::optional<OpenLayout> viewed = applyView(view, opened(input));
  return viewed ? std::optional(fixedLayout(*viewed)) : std::nullopt;
}

std::optional<OpenLayout> applyView(Operation *view, const OpenLayout &input) {
  if (auto transpose = dyn_cast<TransposeOp>(view))
    return input.transposed(transpose.getPermutation());
  if (auto slice = dyn_cast<SliceOp>(view))
    return input.sliced(slice.getDim(), slice.getStart(), slice.getSize(), slice.getStep());
  if (isa<BroadcastOp>(view))
    return input.broadcastTo(sizesOf(view->getResult(0)));
  return input.reshaped(sizesOf(view->getResult(0)));
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

LogicalResult ConstantOp::verify() {
  if (isOpen(*this) || rankOf(*this) > maxRank || product(shapeOf(*this)) > maxElements)
    return emitOpError() << "is beyond the limits of rank " << maxRank << " and 2^40 elements";
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource)
    return emitOpError() << "must be dense or a dense resource";
  if (resource.getData().size() != bytesOf(*this))
    return emitOpError() << "needs " << bytesOf(*this) << " bytes, but its resource has "
                         << resource.getData().size();
  return success();
}

InferredType ReshapeOp::inferType() {
  if (!assumeEqual(sizesOf(getInput()).count(), sizesOf(*this).count()))
    return emitOpError() << "cannot make " << sizesOf(*this).format() << " from "
                         << sizesOf(getInput()).format();
  return typeLike(getInput(), sizesOf(*this));
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldChain(*this); }

InferredType TransposeOp::inferType() {
  if (failed(verifyRank(*this, "input", getInput(), getPermutation().size())) ||
      failed(verifyDims(*this, getPermutation(), rankOf(getInput()))))
    return failure();
  return typeLike(getInput(), sizesOf(getInput()).permuted(getPermutation()));
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  if (llvm::is_sorted(getPermutation()))
    return getInput();
  auto inner = getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return nullptr;
  setPermutation(permute(inner.getPermutation(), getPermutation()));
  getInputMutable().assign(inner.getInput());
  return getResult();
}

bool TransposeOp::isParallel(int64_t) { return true; }
int64_t TransposeOp::getOperandDim(unsigned, int64_t dim) { return getPermutation()[dim]; }

InferredType SliceOp::inferType() {
  if (failed(verifyDims(*this, getDim(), rankOf(getInput()))) ||
      failed(verifySlice(*this, getInput(), getDim(), getStart(), getSize(), getStep())))
    return failure();
  return typeLike(getInput(), sizesOf(getInput()).with(getDim(), getSize()));
}

OpFoldResult SliceOp::fold(FoldAdaptor) { return inputIfSameType(*this); }
bool SliceOp::isParallel(int64_t dim) { return dim != getDim(); }

InferredType BroadcastOp::inferType() {
  if (!broadcastsTo(sizesOf(getInput()), sizesOf(*this)))
    return emitOpError() << "cannot stretch " << sizesOf(getInput()).format() << " to "
                         << sizesOf(*this).format();
  return typeLike(getInput(), sizesOf(*this));
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldChain(*this); }
bool BroadcastOp::isParallel(int64_t) { return true; }

InferredType ConcatOp::inferType() {
  if (getInputs().empty())
    return emitOpError() << "needs at least one input";
  Value first = getInputs().front();
  if (failed(verifyDims(*this, getDim(), rankOf(first))) ||
      failed(verifySameElementType(*this, getInputs())))
    return failure();
  Extent total;
  for (Value input : getInputs()) {
    if (failed(verifyRank(*this, "inputs", input, rankOf(first))))
      return failure();
    Extent extent = extentOf(input, getDim());
    if (failed(verifyShape(*this, "input", input, sizesOf(first).with(getDim(), extent))))
      return failure();
    total += extent;
  }
  return typeLike(first, sizesOf(first).with(getDim(), total));
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  if (OpFoldResult input = inputIfSameType(*this))
    return input;
  for (auto [index, input] : llvm::enumerate(getInputs()))
    if (extentOf(input, getDim()) == 0) {
      getInputsMutable().erase(index);
      return getResult();
    }
  return nullptr;
}

bool ConcatOp::isParallel(int64_t dim) { return dim != getDim(); }

InferredType PadOp::inferType() {
  if (failed(verifyRank(*this, "input", getInput(), getLow().size())) ||
      failed(verifyRank(*this, "input", getInput(), getHigh().size())) ||
      failed(verifyRank(*this, "value", getValue(), 0)) ||
      failed(verifySameElementType(*this, getOperands())))
    return failure();
  Sizes shape = sizesOf(getInput());
  for (auto [extent, low, high] : llvm::zip(shape, getLow(), getHigh())) {
    if (std::max(low.typical(), high.typical()) > maxElements ||
        !assumeAtMost(0, extent + smaller(low, 0) + smaller(high, 0)))
      return emitOpError() << "cannot pad " << formatExtent(extent) << " by " << formatExtent(low)
                           << " and " << formatExtent(high);
    extent += low + high;
  }
  return typeLike(getInput(), shape);
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  auto isZero = [](Extent amount) { return amount == 0; };
  return llvm::all_of(getLow(), isZero) && llvm::all_of(getHigh(), isZero) ? getInput() : Value();
}

bool PadOp::isParallel(int64_t dim) { return getLow()[dim] == 0 && getHigh()[dim] == 0; }

Value PadOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  for (int64_t dim = rankOf(x) - 1; dim >= 0; --dim) {
    Extent low = getLow()[dim], high = getHigh()[dim];
    Extent start = larger(-low, 0);
    x = b.slice(x, dim, start, extentOf(x, dim) - start + smaller(high, 0));
    SmallVector<Value> parts{x};
    if (low.most() > 0)
      parts.insert(parts.begin(), b.broadcast(getValue(), sizesOf(x).with(dim, larger(low, 0))));
    if (high.most() > 0)
      parts.push_back(b.broadcast(getValue(), sizesOf(x).with(dim, larger(high, 0))));
    x = b.concat(parts, dim);
  }
  return x;
}

InferredType InsertSliceOp::inferType() {
  if (failed(verifyDims(*this, getDim(), rankOf(getInput()))) ||
      failed(verifyRank(*this, "update", getUpdate(), rankOf(getInput()))) ||
      failed(verifySameElementType(*this, getOperands())))
    return failure();
  Extent size = extentOf(getUpdate(), getDim());
  if (failed(verifySlice(*this, getInput(), getDim(), getStart(), size, getStep())) ||
      failed(verifyShape(*this, "update", getUpdate(), sizesOf(getInput()).with(getDim(), size))))
    return failure();
  return typeOf(getInput());
}

bool InsertSliceOp::isParallel(int64_t dim) { return dim != getDim(); }

Value InsertSliceOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  int64_t dim = getDim();
  Extent extent = extentOf(x, dim), size = extentOf(getUpdate(), dim);
  // Copying the rest each time would make many small writes quadratic.
  bool isSmall = size.typical() * 8 <= extent.typical();
  if (!isSmall && (getStep() == 1 || size.most() <= 1)) {
    Extent end = getStart() + size;
    return b.concat(
        {b.slice(x, dim, 0, getStart()), getUpdate(), b.slice(x, dim, end, extent - end)}, dim);
  }
  Value places =
      b.add(b.mul(b.iota(size, dim, rankOf(x)), b.extent(getStep())), b.extent(getStart()));
  return b.scatter(x, dim, places, getUpdate());
}

InferredType GatherOp::inferType() {
  Sizes shape = sizesOf(*this);
  if (failed(verifyRank(*this, "input", getInput(), getDims().size())))
    return failure();
  if (llvm::count(getDims(), -1) != getIndices().size())
    return emitOpError() << "has " << getIndices().size() << " indices for "
                         << llvm::count(getDims(), -1) << " indexed dimensions";
  for (auto [extent, dim] : llvm::zip(sizesOf(getInput()), getDims())) {
    if (dim != -1 && failed(verifyDims(*this, dim, shape.size())))
      return failure();
    if (!isEmpty(*this) &&
        !(dim >= 0 ? assumeAtMost(shape[dim], extent)
                   : assume(Claim::atMost(1, extent) || Claim::atMost(shape.count(), 0),
                            [x = extent] { return formatExtent(x) + " >= 1"; })))
      return emitOpError() << "cannot read " << shape.format() << " from "
                           << sizesOf(getInput()).format();
  }
  for (Value index : getIndices())
    if (!broadcastsTo(sizesOf(index), shape))
      return emitOpError() << "has indices of " << sizesOf(index).format() << " for a result of "
                           << shape.format();
  return typeLike(getInput(), shape);
}

bool GatherOp::isParallel(int64_t dim) { return llvm::count(getDims(), dim) <= 1; }

int64_t GatherOp::getOperandDim(unsigned operand, int64_t dim) {
  if (operand > 0)
    return alignedDim((*this)->getOpOperand(operand), dim);
  const int64_t *walked = llvm::find(getDims(), dim);
  return walked == getDims().end() ? -1 : walked - getDims().begin();
}

InferredType RangeOp::inferType() {
  if (!assumeAtMost(0, getSize()))
    return emitOpError() << "has the negative size " << formatExtent(getSize());
  return tensorTypeOf(getSize(), IntegerType::get(getContext(), 64));
}

void addShapeOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/ShapeOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/ShapeOps.cpp.inc"
