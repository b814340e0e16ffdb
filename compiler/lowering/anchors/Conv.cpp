#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/NarrowFactors.h"
#include "compiler/lowering/anchors/Windows.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// As a depthwise convolution for each channel of a group, which all of the group's lanes read.
ReductionSpec lowerAcrossGroups(LinalgBuilder &b, BoundRegion &region, Conv2dOp conv) {
  Dims kernel = shapeOf(conv.getWeight());
  AffineExpr filter = b.loop(1), channel = b.loop(4), row = b.loop(5), column = b.loop(6);
  View input = region.viewOf(conv.getInput());
  Sizes map = input.shape();
  int64_t filters = region.result.shape()[1].fixed(), width = kernel[1];
  // All the filters of a group read the same channel.
  View repeated = input.reshaped({map[0], conv.getGroups(), width, map[2], map[3], 1})
                      .broadcastTo({map[0], conv.getGroups(), width, map[2], map[3], width});
  Operand windows = slidingInput(b, region, b.panels(repeated, 1, filters),
                                 {b.loop(0), filter, channel}, 5, /*gap=*/1);
  View packed = region.viewOf(conv.getWeight());
  Operand weights{b.panels(packed.reshaped(packed.shape().dropFront()), 0, filters),
                  {filter, row, column, channel}};
  return {Reduction::Sum,     dtypeOf(conv), {kernel[1], kernel[2], kernel[3]},
          {windows, weights}, addProduct,    region.op.getTileAttr(),
          /*vectorLoop=*/1};
}

void lowerConv(LinalgBuilder &b, BoundRegion &region) {
  auto conv = region.anchor<Conv2dOp>();
  Sizes space = region.result.shape();
  bool isPacked = conv.getWeight().getDefiningOp<UnpackOp>();
  if (isPacked && region.op.getSpansGroups())
    return lowerReduction(b, region, lowerAcrossGroups(b, region, conv), space);
  Dims kernel = shapeOf(conv.getWeight());
  bool depthwise = isChannelwise(conv);
  // A depthwise convolution is one group whose filters each read their own channel.
  int64_t groups = depthwise ? 1 : conv.getGroups();
  space = {space[0], groups, floorDiv(space[1], groups), space[2], space[3]};
  AffineExpr image = b.loop(0), group = b.loop(1), filter = b.loop(2);
  AffineExpr row = b.loop(5), column = b.loop(6), channel = b.loop(7);

  Factors factors(b, region);
  Sizes map = factors.input.shape();
  View input = factors.input.reshaped({map[0], groups, floorDiv(map[1], groups), map[2], map[3]});
  Operand windows =
      slidingInput(b, region, b.memref(input), {image, group, depthwise ? filter : channel}, 5);

  View weight = region.viewOf(conv.getWeight());
  if (conv.getMirrored())
    std::tie(row, column) = std::pair(kernel[2] - 1 - row, kernel[3] - 1 - column);
  Operand weights;
  if (isPacked) {
    weights = {b.panels(weight, 1, space[2]), {group, filter, row, column, channel}};
  } else {
    weights = {b.memref(weight.reshaped({groups, space[2], kernel[1], kernel[2], kernel[3]})),
               {group, filter, channel, row, column}};
  }
  ReductionSpec reduction{
      Reduction::Sum,     dtypeOf(conv), {kernel[2], kernel[3], kernel[1] / factors.word},
      {windows, weights}, factors.step,  region.op.getTileAttr(),
      /*vectorLoop=*/2};
  lowerReduction(b, region, reduction, space);
}

/// `rows` is the window along the rows of `input`, which may be a band of the op's own.
void correlate(LinalgBuilder &b, BoundRegion &region, View input, View gradient,
               const Window &rows) {
  Sizes space = region.result.shape();
  auto op = region.anchor<CorrelateOp>();
  bool depthwise = isChannelwise(op);
  int64_t groups = depthwise ? 1 : op.getGroups(), parts = space[0].fixed();
  space = {parts, groups, floorDiv(space[1], groups), space[2], space[3], space[4]};
  AffineExpr part = b.loop(0), group = b.loop(1), filter = b.loop(2), channel = b.loop(3);
  AffineExpr image = b.loop(6);
  for (View *maps : {&input, &gradient}) {
    Shape shape = maps->shape().fixed();
    *maps =
        maps->reshaped({parts, shape[0] / parts, groups, shape[1] / groups, shape[2], shape[3]});
  }

  SmallVector<AffineExpr> indices{part, image, group, depthwise ? filter : channel};
  Shape low(4, 0), padded = input.shape().fixed();
  for (int axis : {0, 1}) {
    Window window = axis == 0 ? rows : op.getWindow(1);
    low.push_back(window.padBefore);
    padded[4 + axis] += window.padBefore + window.overhang();
    indices.push_back(b.loop(7 + axis) * window.stride + b.loop(4 + axis) * window.dilation);
  }
  const Sizes &shape = gradient.shape();
  ReductionSpec reduction{
      Reduction::Sum,
      dtypeOf(op),
      {shape[1], shape[4], shape[5]},
      {{b.padded(b.memref(input), low, padded), indices},
       {b.memref(gradient), {part, image, group, filter, b.loop(7), b.loop(8)}}},
      addProduct,
      region.op.getTileAttr(),
      /*vectorLoop=*/2};
  lowerReduction(b, region, reduction, space);
}

void lowerCorrelate(LinalgBuilder &b, BoundRegion &region) {
  auto op = region.anchor<CorrelateOp>();
  View input = region.viewOf(op.getInput()), gradient = region.viewOf(op.getGradient());
  FixedWindow whole = op.getWindow(0).fixed();
  int64_t bands = op.getBands(), height = whole.output() / bands;
  if (bands == 1)
    return correlate(b, region, input, gradient, op.getWindow(0));

  int64_t reach = (height - 1) * whole.stride + whole.span();
  // The rows of padding that a band has above and below.
  auto paddingOf = [&](int64_t band) {
    int64_t top = whole.position(band * height, 0), above = std::clamp<int64_t>(-top, 0, reach);
    return Sizes{above, std::clamp<int64_t>(top + reach - whole.input, 0, reach - above)};
  };
  b.forAll(op.getParts(), [&](Scalar part) {
    SmallVector<Scalar> at = b.delinearize(part, {input.shape()[0], bands});
    auto bandOf = [&](const View &maps, int64_t step, int64_t first, int64_t size) {
      return b.shifted(b.shifted(maps, 0, at[0]), 2, at[1], step)
          .sliced(0, 0, 1)
          .sliced(2, first, size);
    };
    auto partOf = [&](const View &view) {
      bool hasParts = view.shape().size() == 5 && view.shape()[0] != 1;
      return hasParts ? b.shifted(view, 0, part).sliced(0, 0, 1) : view;
    };
    BoundRegion own(region.op, llvm::map_to_vector(region.operands, partOf), partOf(region.result));
    b.dispatch(at[1], findRuns(bands, paddingOf), [&](Run run) {
      Shape padding = paddingOf(run.first).fixed();
      int64_t rows = reach - padding[0] - padding[1];
      correlate(b, own, bandOf(input, height * whole.stride, padding[0] - whole.padBefore, rows),
                bandOf(gradient, height, 0, height),
                {rows, whole.kernel, whole.stride, whole.dilation, padding[0], padding[1]});
    });
  });
}

} // namespace

void addConvLowerings(AnchorLowerings &lowerings) {
  lowerings.add<Conv2dOp>(lowerConv);
  lowerings.add<CorrelateOp>(lowerCorrelate);
}

} // namespace tcc
