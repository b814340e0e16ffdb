#include "dialect/ShapeOps.h"

#include "dialect/Family.h"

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

LogicalResult verifySlice(Operation *op, Value input, int64_t dim, int64_t start, int64_t size,
                          int64_t step) {
  int64_t extent = shapeOf(input)[dim];
  if (step < 1 || size < 0 || start < 0 || start > extent ||
      (size > 0 && (start == extent || size - 1 > (extent - 1 - start) / step)))
    return op->emitOpError() << "cannot take " << size << " positions from " << start
                             << " with step " << step << " out of " << extent;
  return success();
}

Shape withExtent(Dims shape, int64_t dim, int64_t extent) {
  Shape result(shape);
  result[dim] = extent;
  return result;
}

} // namespace

bool isView(Operation *op) {
  return isa_and_nonnull<ReshapeOp, TransposeOp, SliceOp, BroadcastOp>(op);
}

std::optional<Layout> applyView(Operation *view, const Layout &input) {
  if (auto transpose = dyn_cast<TransposeOp>(view))
    return input.transposed(transpose.getPermutation());
  if (auto slice = dyn_cast<SliceOp>(view))
    return input.sliced(slice.getDim(), slice.getStart(), slice.getSize(), slice.getStep());
  if (isa<BroadcastOp>(view))
    return input.broadcastTo(shapeOf(view->getResult(0)));
  return input.reshaped(shapeOf(view->getResult(0)));
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

LogicalResult ConstantOp::verify() {
  if (rankOf(*this) > maxRank || product(shapeOf(*this)) > maxElements)
    return emitOpError() << "is beyond the limits of rank " << maxRank << " and 2^40 elements";
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource)
    return emitOpError() << "must be dense or a dense resource";
  if (resource.getData().size() != bytesOf(typeOf(*this)))
    return emitOpError() << "needs " << bytesOf(typeOf(*this)) << " bytes, but its resource has "
                         << resource.getData().size();
  return success();
}

InferredType ReshapeOp::inferType() {
  if (countOf(getInput()) != product(shapeOf(*this)))
    return emitOpError() << "cannot make " << formatShape(shapeOf(*this)) << " from "
                         << formatShape(shapeOf(getInput()));
  return typeOf(getInput()).clone(shapeOf(*this));
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldChain(*this); }

InferredType TransposeOp::inferType() {
  if (failed(verifyRank(*this, "input", getInput(), getPermutation().size())) ||
      failed(verifyDims(*this, getPermutation(), rankOf(getInput()))))
    return failure();
  return typeOf(getInput()).clone(permute(shapeOf(getInput()), getPermutation()));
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
  return typeOf(getInput()).clone(withExtent(shapeOf(getInput()), getDim(), getSize()));
}

OpFoldResult SliceOp::fold(FoldAdaptor) { return inputIfSameType(*this); }
bool SliceOp::isParallel(int64_t dim) { return dim != getDim(); }

InferredType BroadcastOp::inferType() {
  if (broadcastShapes(shapeOf(getInput()), shapeOf(*this)) != Shape(shapeOf(*this)))
    return emitOpError() << "cannot stretch " << formatShape(shapeOf(getInput())) << " to "
                         << formatShape(shapeOf(*this));
  return typeOf(getInput()).clone(shapeOf(*this));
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
  int64_t total = 0;
  for (Value input : getInputs()) {
    if (failed(verifyRank(*this, "inputs", input, rankOf(first))))
      return failure();
    int64_t extent = shapeOf(input)[getDim()];
    if (failed(verifyShape(*this, "input", input, withExtent(shapeOf(first), getDim(), extent))))
      return failure();
    total += extent;
  }
  return typeOf(first).clone(withExtent(shapeOf(first), getDim(), total));
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  if (OpFoldResult input = inputIfSameType(*this))
    return input;
  for (auto [index, input] : llvm::enumerate(getInputs()))
    if (shapeOf(input)[getDim()] == 0) {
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
  Shape shape(shapeOf(getInput()));
  for (auto [extent, low, high] : llvm::zip(shape, getLow(), getHigh())) {
    if (std::max(low, high) > maxElements || std::min(low, high) < -extent ||
        extent + std::min<int64_t>(low, 0) + std::min<int64_t>(high, 0) < 0)
      return emitOpError() << "cannot pad " << extent << " by " << low << " and " << high;
    extent += low + high;
  }
  return typeOf(getInput()).clone(shape);
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  auto isZero = [](int64_t amount) { return amount == 0; };
  return llvm::all_of(getLow(), isZero) && llvm::all_of(getHigh(), isZero) ? getInput() : Value();
}

bool PadOp::isParallel(int64_t dim) { return getLow()[dim] == 0 && getHigh()[dim] == 0; }

Value PadOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  for (int64_t dim = rankOf(x) - 1; dim >= 0; --dim) {
    int64_t low = getLow()[dim], high = getHigh()[dim];
    int64_t start = std::max<int64_t>(-low, 0);
    x = b.slice(x, dim, start, shapeOf(x)[dim] - start + std::min<int64_t>(high, 0));
    SmallVector<Value> parts{x};
    if (low > 0)
      parts.insert(parts.begin(), b.broadcast(getValue(), withExtent(shapeOf(x), dim, low)));
    if (high > 0)
      parts.push_back(b.broadcast(getValue(), withExtent(shapeOf(x), dim, high)));
    x = b.concat(parts, dim);
  }
  return x;
}

InferredType InsertSliceOp::inferType() {
  if (failed(verifyDims(*this, getDim(), rankOf(getInput()))) ||
      failed(verifyRank(*this, "update", getUpdate(), rankOf(getInput()))) ||
      failed(verifySameElementType(*this, getOperands())))
    return failure();
  int64_t size = shapeOf(getUpdate())[getDim()];
  if (failed(verifySlice(*this, getInput(), getDim(), getStart(), size, getStep())) ||
      failed(verifyShape(*this, "update", getUpdate(),
                         withExtent(shapeOf(getInput()), getDim(), size))))
    return failure();
  return typeOf(getInput());
}

bool InsertSliceOp::isParallel(int64_t dim) { return dim != getDim(); }

Value InsertSliceOp::decompose(TensorBuilder &b) {
  Value x = getInput();
  int64_t dim = getDim(), extent = shapeOf(x)[dim], size = shapeOf(getUpdate())[dim];
  if (getStep() == 1 || size <= 1) {
    int64_t end = getStart() + size;
    return b.concat(
        {b.slice(x, dim, 0, getStart()), getUpdate(), b.slice(x, dim, end, extent - end)}, dim);
  }
  Shape sources = identityPermutation(extent);
  for (int64_t i = 0; i < size; ++i)
    sources[getStart() + i * getStep()] = extent + i;
  return b.take(b.concat({x, getUpdate()}, dim), dim, b.intConstant(extent, sources));
}

InferredType GatherOp::inferType() {
  Dims shape = shapeOf(*this);
  if (failed(verifyRank(*this, "input", getInput(), getDims().size())))
    return failure();
  if (llvm::count(getDims(), -1) != getIndices().size())
    return emitOpError() << "has " << getIndices().size() << " indices for "
                         << llvm::count(getDims(), -1) << " indexed dimensions";
  for (auto [extent, dim] : llvm::zip(shapeOf(getInput()), getDims())) {
    if (dim != -1 && failed(verifyDims(*this, dim, shape.size())))
      return failure();
    if (product(shape) > 0 && extent < (dim == -1 ? 1 : shape[dim]))
      return emitOpError() << "cannot read " << formatShape(shape) << " from "
                           << formatShape(shapeOf(getInput()));
  }
  for (Value index : getIndices())
    if (broadcastShapes(shapeOf(index), shape) != Shape(shape))
      return emitOpError() << "has indices of " << formatShape(shapeOf(index))
                           << " for a result of " << formatShape(shape);
  return typeOf(getInput()).clone(shape);
}

bool GatherOp::isParallel(int64_t dim) { return llvm::count(getDims(), dim) <= 1; }

int64_t GatherOp::getOperandDim(unsigned operand, int64_t dim) {
  if (operand > 0)
    return alignedDim((*this)->getOpOperand(operand), dim);
  const int64_t *walked = llvm::find(getDims(), dim);
  return walked == getDims().end() ? -1 : walked - getDims().begin();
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
