#include "dialect/ConvOps.h"

#include "dialect/Anchors.h"
#include "dialect/Family.h"
#include "dialect/HostTensor.h"
#include "dialect/Narrow.h"
#include "extents/Text.h"

#include <numeric>

using namespace mlir;

namespace tcc {
namespace {

template <typename Op>
LogicalResult verifyOperands(Op op, bool transposed) {
  if (failed(verifyRank(op, "input", op.getInput(), 4)) ||
      failed(verifyRank(op, "weight", op.getWeight(), 4)) || failed(verifyFactors(op)))
    return failure();
  Dims weight = shapeOf(op.getWeight());
  int64_t groups = op.getGroups();
  if (groups < 1 || product(weight) == 0 || weight[0] % groups != 0)
    return op.emitOpError() << "cannot split a weight of " << formatShape(weight) << " into "
                            << groups << " groups";
  int64_t inputs = transposed ? weight[0] : weight[1] * groups;
  int64_t outputs = transposed ? weight[1] * groups : weight[0];
  if (!assumeEqual(extentOf(op.getInput(), 1), inputs))
    return op.emitOpError() << "needs " << inputs << " input channels, but its input is "
                            << sizesOf(op.getInput()).format();
  return verifyShape(op, "bias", op.getBias(), outputs);
}

/// Along one axis, the outputs `phase`, `phase + stride` and so on of a transposed convolution
/// are an ordinary convolution with some of the taps, reversed.
struct Phase {
  Shape taps;
  int64_t dilation = 1;
  int64_t padBefore = 0;
  int64_t padAfter = 0;

  Phase(ConvTranspose2dOp op, int axis, int64_t phase, Extent outputs) {
    int64_t stride = op.getStride()[axis], spacing = op.getDilation()[axis];
    int64_t shift = phase + op.getPadding()[axis];
    for (int64_t tap = shapeOf(op.getWeight())[2 + axis] - 1; tap >= 0; --tap)
      if ((shift - tap * spacing) % stride == 0)
        taps.push_back(tap);
    if (taps.empty())
      return;
    dilation = spacing / std::gcd(spacing, stride);
    padBefore = (taps.front() * spacing - shift) / stride;
    padAfter = (outputs - extentOf(op.getInput(), 2 + axis)).fixed() +
               (std::ssize(taps) - 1) * dilation - padBefore;
  }
};

bool isKnownWhenCompiling(Value x) {
  Operation *op = x.getDefiningOp();
  return getConstant(x) ||
         (op && op->getNumOperands() == 1 && isKnownWhenCompiling(op->getOperand(0)));
}

/// One phase of the result, `shape` in size. `weight` has the form that `conv2d` takes.
Value buildPhase(TensorBuilder &b, ConvTranspose2dOp op, Value weight, Value bias,
                 std::array<Phase, 2> phases, const Sizes &shape) {
  Value x = op.getInput();
  Shape padding(4);
  // Reversing the taps is free for a constant, and otherwise left to the convolution.
  bool mirrored = !isKnownWhenCompiling(weight);
  for (auto [axis, phase] : llvm::enumerate(phases)) {
    int64_t dim = 2 + axis, start = std::max<int64_t>(-phase.padBefore, 0);
    Extent size = extentOf(x, dim) - start + std::min<int64_t>(phase.padAfter, 0);
    if (phase.taps.empty() || size.most() <= 0)
      return b.broadcast(bias ? b.alongDim(bias, 1, 4) : b.scalar(x, 0), shape);
    x = b.slice(x, dim, start, size);
    Dims taps = phase.taps;
    weight = mirrored ? b.slice(weight, dim, taps.back(), taps.size(),
                                taps.size() > 1 ? taps[0] - taps[1] : 1)
                      : b.take(weight, dim, b.intConstant(taps.size(), taps));
    padding[axis] = std::max<int64_t>(phase.padBefore, 0);
    padding[2 + axis] = std::max<int64_t>(phase.padAfter, 0);
  }
  Value y = b.conv2d(x, weight, nullptr, {1, 1}, padding, {phases[0].dilation, phases[1].dilation},
                     op.getGroups());
  y.getDefiningOp<Conv2dOp>().setMirrored(mirrored && product(shapeOf(weight).take_back(2)) > 1);
  return bias ? b.add(y, b.alongDim(bias, 1, 4)) : y;
}

} // namespace

Window Conv2dOp::getWindow(int axis) {
  return {extentOf(getInput(), 2 + axis),
          shapeOf(getWeight())[2 + axis],
          getStride()[axis],
          getDilation()[axis],
          getPadding()[axis],
          getPadding()[2 + axis]};
}

InferredType Conv2dOp::inferType() {
  if (failed(verifyOperands(*this, /*transposed=*/false)) || failed(getWindow(0).verify(*this)) ||
      failed(getWindow(1).verify(*this)))
    return failure();
  return tensorTypeOf({extentOf(getInput(), 0), shapeOf(getWeight())[0], getWindow(0).output(),
                       getWindow(1).output()},
                      wideElementType(getInput()));
}

bool Conv2dOp::isParallel(int64_t dim) { return dim == 0; }
int64_t Conv2dOp::getOperandDim(unsigned operand, int64_t dim) { return operand == 0 ? dim : -1; }

int64_t Conv2dOp::countSteps() { return product(shapeOf(getWeight()).drop_front()); }
int64_t Conv2dOp::countGroups() { return getGroups(); }
bool Conv2dOp::takesEpilogue() { return true; }
ChannelDims Conv2dOp::getChannelDims() {
  return {.input = 1, .result = 1, .summed = 1, .filters = 0};
}

bool Conv2dOp::isChannelwise() {
  return shapeOf(getWeight())[1] == 1 && getGroups() == shapeOf(getWeight())[0];
}

std::optional<Box> Conv2dOp::getNeededBox(unsigned operand, const Box &box) {
  if (operand > 0)
    return Box::whole(shapeOf(getOperand(operand))).withRange(0, box, 1);
  bool splitsGroups = !isChannelwise() && getGroups() > 1 && box.size[1] != extentOf(*this, 1);
  return splitsGroups ? std::nullopt : windowsInput(*this, box);
}

std::optional<ProductShape> Conv2dOp::getProductShape() {
  Sizes input = sizesOf(getInput()), result = sizesOf(*this);
  Dims weight = shapeOf(getWeight());
  bool isPointwise = countSteps() == weight[1] && input.takeBack(2) == result.takeBack(2);
  Extent rows = isPointwise      ? result[0] * result[2] * result[3]
                : result[3] != 1 ? result[3]
                                 : larger(result[2], result[0]);
  ProductShape shape = shapeOfProduct(*this, rows, weight[0] / getGroups(),
                                      weight[1] * getGroups() * getStride()[1]);
  constexpr int64_t shortRow = 16;
  shape.hasShortRows = shape.hasOpenRows && rows.typical() <= shortRow && getPadding()[1] > 0;
  return shape;
}

Shape Conv2dOp::arrange(Arrangement &operands) {
  // A dot instruction reads neighbouring channels as one word.
  if (wordLength(*this) > 1 && operands.layoutOf(0).strides[1] != 1)
    operands.copy(0, channelsLast);
  Shape order = arrangeWindows(*this, operands);
  if (!prefersPlanes(*this) && !operands.isConstant(1))
    operands.copy(1, {2, 3, 1, 0});
  return order;
}

bool ConvTranspose2dOp::isParallel(int64_t dim) { return dim == 0; }
int64_t ConvTranspose2dOp::getOperandDim(unsigned operand, int64_t dim) {
  return operand == 0 ? dim : -1;
}

InferredType ConvTranspose2dOp::inferType() {
  if (failed(verifyOperands(*this, /*transposed=*/true)))
    return failure();
  Sizes shape{extentOf(getInput(), 0), shapeOf(getWeight())[1] * getGroups()};
  for (int axis : {0, 1}) {
    int64_t before = getPadding()[axis], after = getPadding()[2 + axis];
    Window window{extentOf(getInput(), 2 + axis),
                  shapeOf(getWeight())[2 + axis],
                  getStride()[axis],
                  getDilation()[axis],
                  before < 0 ? ~before : before,
                  after < 0 ? ~after : after};
    if (failed(window.verifyRanges(*this)))
      return failure();
    Extent full = (window.input - 1) * window.stride + window.span();
    if (!assumeAtMost(1, window.input) || !assumeAtMost(1, full - before - after))
      return emitOpError() << "cuts " << before << " and " << after << " from a result of "
                           << formatExtent(full);
    shape.push_back(full - before - after);
  }
  if (getStride()[0] * getStride()[1] > 4096)
    return emitOpError() << "has strides whose product is above 4096";
  return typeLike(getInput(), shape);
}

Window CorrelateOp::getWindow(int axis) {
  return {shapeOf(getInput())[2 + axis], getKernel()[axis],  getStride()[axis],
          getDilation()[axis],           getPadding()[axis], getPadding()[2 + axis]};
}

int64_t CorrelateOp::getBands() {
  int64_t images = shapeOf(getInput())[0];
  return images > 0 ? std::max<int64_t>(getParts() / images, 1) : 1;
}

InferredType CorrelateOp::inferType() {
  if (failed(verifyRank(*this, "input", getInput(), 4)) ||
      failed(verifyRank(*this, "gradient", getGradient(), 4)) ||
      failed(verifySameElementType(*this, getOperands())) || failed(getWindow(0).verify(*this)) ||
      failed(getWindow(1).verify(*this)))
    return failure();
  Dims input = shapeOf(getInput());
  int64_t filters = shapeOf(getGradient())[1], groups = getGroups(), parts = getParts();
  if (groups < 1 || parts < 1 || input[0] * getBands() % parts ||
      shapeOf(getGradient())[2] % getBands() || input[1] % groups || filters % groups)
    return emitOpError() << "cannot split " << formatShape(input) << " into " << parts
                         << " parts and " << groups << " groups";
  if (failed(verifyShape(*this, "gradient", getGradient(),
                         {input[0], filters, getWindow(0).output(), getWindow(1).output()})))
    return failure();
  return typeOf(getInput())
      .clone({parts, filters, input[1] / groups, getKernel()[0], getKernel()[1]});
}

bool CorrelateOp::givesMaps() { return false; }
bool CorrelateOp::takesEpilogue() { return true; }

bool CorrelateOp::isChannelwise() {
  return shapeOf(*this)[2] == 1 && getGroups() == shapeOf(*this)[1];
}

int64_t CorrelateOp::countSteps() {
  return countOf(getGradient()) / product(shapeOf(*this).take_front(2));
}

std::optional<ProductShape> CorrelateOp::getProductShape() {
  Dims result = shapeOf(*this);
  // A tile's rows are input channels, unless a row of taps is long or as long.
  int64_t rows = result[4] >= std::min<int64_t>(result[2], 4) ? result[4] : result[2];
  return shapeOfProduct(*this, rows, result[1] / getGroups(), /*rowStride=*/0);
}

Shape CorrelateOp::arrange(Arrangement &operands) {
  arrangeWindows(*this, operands);
  if (!operands.layoutOf(1).stepsByOne(1))
    operands.copy(1, channelsLast);
  // One transposition of a matrix away from PyTorch's order.
  return {0, 2, 3, 4, 1};
}

Value ConvTranspose2dOp::decompose(TensorBuilder &b) {
  Dims kernel = shapeOf(getWeight()), stride = getStride();
  Sizes result = sizesOf(*this);
  int64_t inputs = kernel[0] / getGroups();
  Value weight = b.reshape(getWeight(), {getGroups(), inputs, kernel[1], kernel[2], kernel[3]});
  weight = b.reshape(b.swapDims(weight, 1, 2), {result[1], inputs, kernel[2], kernel[3]});

  // Every phase gets the size of the largest, so that stacking interleaves them.
  Extent height = ceilDiv(result[2], stride[0]), width = ceilDiv(result[3], stride[1]);
  SmallVector<Value> rows;
  for (int64_t row = 0; row < stride[0]; ++row) {
    SmallVector<Value> columns;
    for (int64_t column = 0; column < stride[1]; ++column) {
      Value phase = buildPhase(b, *this, weight, getBias(),
                               {Phase(*this, 0, row, height), Phase(*this, 1, column, width)},
                               {result[0], result[1], height, width});
      columns.push_back(b.reshape(phase, {result[0], result[1], height, 1, width, 1}));
    }
    rows.push_back(b.concat(columns, 5));
  }
  Value y =
      b.reshape(b.concat(rows, 3), {result[0], result[1], height * stride[0], width * stride[1]});
  return b.slice(b.slice(y, 2, 0, result[2]), 3, 0, result[3]);
}

void addConvOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/ConvOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/ConvOps.cpp.inc"
