// Convolutions and pools.

#include "compiler/lowering/NarrowFactors.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/PoolOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The anchor's input, whose last two dimensions the windows slide over. The loops of the result's
/// rows and columns are the last parallel ones, and those of the taps come `gap` loops after them.
Operand slidingInput(LinalgBuilder &b, BoundRegion &region, const View &input,
                     ArrayRef<AffineExpr> leading, int64_t firstTapLoop, int64_t gap = 0) {
  SmallVector<AffineExpr> indices(leading);
  Shape low(leading.size(), 0), shape(input.shape());
  for (int axis : {0, 1}) {
    Window window = getWindow(region.op.getAnchor(), axis);
    int64_t reach = (region.result.shape()[2 + axis] - 1) * window.stride + window.span();
    low.push_back(axis == 0 ? region.padTop : window.padBefore);
    int64_t &extent = shape[leading.size() + axis];
    extent = std::max(extent + low.back(), reach);
    indices.push_back(b.loop(firstTapLoop - gap - 2 + axis) * window.stride +
                      b.loop(firstTapLoop + axis) * window.dilation);
  }
  return {b.padded(input, low, shape), indices};
}

/// As a depthwise convolution for each channel of a group, which all of the group's lanes read.
ReductionSpec lowerAcrossGroups(LinalgBuilder &b, BoundRegion &region, Conv2dOp conv) {
  Dims kernel = shapeOf(conv.getWeight());
  AffineExpr filter = b.loop(1), channel = b.loop(4), row = b.loop(5), column = b.loop(6);
  View input = region.viewOf(conv.getInput());
  Dims map = input.shape();
  input = input.reshaped({map[0], conv.getGroups(), kernel[1], map[2], map[3]});
  Operand windows = slidingInput(b, region, input, {b.loop(0), filter.floorDiv(kernel[1]), channel},
                                 5, /*gap=*/1);
  View packed = region.viewOf(conv.getWeight());
  int64_t width = packed.shape().back();
  Operand weights{b.memref(packed.reshaped(packed.shape().drop_front())),
                  {filter.floorDiv(width), row, column, channel, filter % width}};
  return {Reduction::Sum,     dtypeOf(conv), {kernel[1], kernel[2], kernel[3]},
          {windows, weights}, addProduct,    region.op.getTileAttr(),
          /*vectorLoop=*/1};
}

} // namespace

bool spansGroups(Operation *anchor) {
  auto conv = dyn_cast<Conv2dOp>(anchor);
  auto unpack = conv ? conv.getWeight().getDefiningOp<UnpackOp>() : nullptr;
  return unpack && !isChannelwise(conv) && shapeOf(unpack.getInput())[0] < conv.getGroups();
}

ReductionSpec lowerConv(LinalgBuilder &b, BoundRegion &region, Shape &space) {
  auto conv = cast<Conv2dOp>(region.op.getAnchor());
  if (spansGroups(conv))
    return lowerAcrossGroups(b, region, conv);
  Dims kernel = shapeOf(conv.getWeight());
  bool depthwise = isChannelwise(conv);
  // A depthwise convolution is one group whose filters each read their own channel.
  int64_t groups = depthwise ? 1 : conv.getGroups();
  space = {space[0], groups, space[1] / groups, space[2], space[3]};
  AffineExpr image = b.loop(0), group = b.loop(1), filter = b.loop(2);
  AffineExpr row = b.loop(5), column = b.loop(6), channel = b.loop(7);

  Factors factors(b, region);
  Dims map = factors.input.shape();
  View input = factors.input.reshaped({map[0], groups, map[1] / groups, map[2], map[3]});
  Operand windows = slidingInput(b, region, input, {image, group, depthwise ? filter : channel}, 5);

  View weight = region.viewOf(conv.getWeight());
  if (conv.getMirrored())
    std::tie(row, column) = std::pair(kernel[2] - 1 - row, kernel[3] - 1 - column);
  Operand weights;
  if (conv.getWeight().getDefiningOp<UnpackOp>()) {
    int64_t width = weight.shape().back();
    weights = {b.memref(weight),
               {group, filter.floorDiv(width), row, column, channel, filter % width}};
  } else {
    weights = {b.memref(weight.reshaped({groups, space[2], kernel[1], kernel[2], kernel[3]})),
               {group, filter, channel, row, column}};
  }
  return {Reduction::Sum,     dtypeOf(conv), {kernel[2], kernel[3], kernel[1] / factors.word},
          {windows, weights}, factors.step,  region.op.getTileAttr(),
          /*vectorLoop=*/2};
}

ReductionSpec lowerCorrelate(LinalgBuilder &b, BoundRegion &region, Shape &space) {
  auto op = cast<CorrelateOp>(region.op.getAnchor());
  bool depthwise = isChannelwise(op);
  int64_t groups = depthwise ? 1 : op.getGroups(), parts = op.getParts();
  space = {parts, groups, space[1] / groups, space[2], space[3], space[4]};
  AffineExpr part = b.loop(0), group = b.loop(1), filter = b.loop(2), channel = b.loop(3);
  AffineExpr image = b.loop(6);
  auto split = [&](Value maps) {
    Dims shape = shapeOf(maps);
    return region.viewOf(maps).reshaped(
        {parts, shape[0] / parts, groups, shape[1] / groups, shape[2], shape[3]});
  };
  View input = split(op.getInput()), gradient = split(op.getGradient());

  SmallVector<AffineExpr> indices{part, image, group, depthwise ? filter : channel};
  Shape low(4, 0), padded(input.shape());
  for (int axis : {0, 1}) {
    Window window = op.getWindow(axis);
    low.push_back(window.padBefore);
    padded[4 + axis] += window.padBefore + window.overhang();
    indices.push_back(b.loop(7 + axis) * window.stride + b.loop(4 + axis) * window.dilation);
  }
  Dims shape = gradient.shape();
  return {Reduction::Sum,
          dtypeOf(op),
          {shape[1], shape[4], shape[5]},
          {{b.padded(input, low, padded), indices},
           {b.memref(gradient), {part, image, group, filter, b.loop(7), b.loop(8)}}},
          addProduct,
          region.op.getTileAttr(),
          /*vectorLoop=*/2};
}

ReductionSpec lowerPool(LinalgBuilder &b, BoundRegion &region) {
  Operation *pool = region.op.getAnchor();
  Reduction kind = isa<MaxPool2dOp>(pool) ? Reduction::Max : Reduction::Sum;
  Operand windows =
      slidingInput(b, region, region.viewOf(pool->getOperand(0)), {b.loop(0), b.loop(1)}, 4);
  return {kind,
          dtypeOf(pool->getResult(0)),
          {getWindow(pool, 0).kernel, getWindow(pool, 1).kernel},
          {windows},
          [kind, pool](Scalar partial, ArrayRef<Scalar> x) {
            return combine(kind, partial, widenElement(x[0], pool->getOperand(0)));
          },
          region.op.getTileAttr(),
          /*vectorLoop=*/1};
}

} // namespace tcc
