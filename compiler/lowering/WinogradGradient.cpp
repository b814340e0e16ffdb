#include "compiler/lowering/WinogradGradient.h"

#include "compiler/lowering/WinogradPoints.h"
#include "dialect/ConvOps.h"

using namespace mlir;

namespace tcc {
namespace {

using namespace winograd;

/// The transpose of the output's transform: the polynomial of four values at the points.
LinalgBuilder::Scalars gradientTransform(ArrayRef<Scalar> g) {
  auto atBothSigns = [&](double point) {
    Scalar squared = g[0].constant(point * point), even = multiplyAdd(g[2], squared, g[0]),
           odd = multiplyAdd(g[3], squared, g[1]) * point;
    return std::pair(even + odd, even - odd);
  };
  auto near = atBothSigns(inner), far = atBothSigns(outer);
  return {g[0], near.first, near.second, far.first, far.second, g[3]};
}

/// The transpose of `transformTaps`.
LinalgBuilder::Scalars tapsFrom(ArrayRef<Scalar> p) {
  Scalar innerEven = (p[1] + p[2]) * innerScale, outerEven = (p[3] + p[4]) * outerScale;
  return {p[0] * zeroScale + innerEven + outerEven,
          (p[1] - p[2]) * (inner * innerScale) + (p[3] - p[4]) * (outer * outerScale),
          innerEven * innerSquared + outerEven * outerSquared + p[5]};
}

} // namespace

WinogradGradientLowering::WinogradGradientLowering(LinalgBuilder &b, BoundRegion &region)
    : WinogradStrips(b, region, sizesOf(region.anchor<CorrelateOp>().getGradient())) {
  int64_t depth = schedule.getBand();
  inputs = {channels / depth, depth, 0};
  gradients = {region.result.shape()[1].fixed() / schedule.getFilters(), schedule.getFilters(),
               spanOf(inputs) * inputs.count};
}

Extent WinogradGradientLowering::spanOf(const Blocks &blocks) const {
  return pointsLayout(strips * tiles, blocks.depth).strides[0] * side * side;
}

OpenLayout WinogradGradientLowering::sharedLayout() const {
  return OpenLayout::rowMajor(Sizes{gradients.start + spanOf(gradients) * gradients.count});
}

View WinogradGradientLowering::blockOf(const View &points, const Blocks &blocks, Scalar block) {
  View first = b.shifted(points.sliced(0, blocks.start, spanOf(blocks)), 0, block, spanOf(blocks));
  OpenLayout layout = pointsLayout(strips * tiles, blocks.depth);
  layout.offset = first.layout.offset;
  return first.with(layout);
}

void WinogradGradientLowering::transformAll(
    const View &points, const Blocks &blocks,
    function_ref<void(Scalar, Scalar, const View &)> transform) {
  b.forAll(strips * blocks.count, [&](Scalar task) {
    SmallVector<Scalar> at = b.delinearize(task, {strips, blocks.count});
    transform(at[0], at[1] * blocks.depth, stripOf(blockOf(points, blocks, at[1]), at[0]));
  });
}

void WinogradGradientLowering::buildInputTransform(const View &points) {
  transformAll(points, inputs, [&](Scalar strip, Scalar first, const View &part) {
    transformInput(strip, first, part);
  });
}

void WinogradGradientLowering::buildGradientTransform(const View &points) {
  View maps = region.viewOf(region.anchor<CorrelateOp>().getGradient());
  auto whole = [&](int64_t dim) { return Window{maps.shape()[dim], 1, 1, 1, 0, 0}; };
  transformAll(points, gradients, [&](Scalar strip, Scalar first, const View &part) {
    transformStrip({maps, whole(2), whole(3), gradientTransform}, strip, first, part);
  });
}

void WinogradGradientLowering::buildProducts(const View &points) {
  Sizes tasks{region.result.shape()[0], inputs.count, gradients.count};
  Extent steps = floorDiv(strips * tiles, tasks[0]);
  b.forAll(tasks.count(), [&](Scalar task) {
    SmallVector<Scalar> at = b.delinearize(task, tasks);
    auto partOf = [&](const Blocks &blocks, Scalar block) {
      return b.memref(
          b.shifted(blockOf(points, blocks, block), 1, at[0], steps).sliced(1, 0, steps));
    };
    View products = b.scratch(pointsLayout(inputs.depth, gradients.depth), points.elementType());
    AffineExpr point = b.loop(0), channel = b.loop(1), filter = b.loop(2), tile = b.loop(3);
    b.reduce({Reduction::Sum,
              DType::F32,
              {steps},
              {{partOf(inputs, at[1]), {point, tile, channel}},
               {partOf(gradients, at[2]), {point, tile, filter}}},
              addProduct,
              region.op.getTileAttr(),
              /*vectorLoop=*/2},
             products);
    storeTaps(products.reshaped({side, side, inputs.depth, gradients.depth}), at);
  });
}

void WinogradGradientLowering::storeTaps(const View &products, ArrayRef<Scalar> position) {
  auto room = [&](int64_t columns) {
    return b
        .scratch(staggered({3 * columns, inputs.depth, gradients.depth}), products.elementType())
        .reshaped({3, columns, inputs.depth, gradients.depth});
  };
  View half = room(side), taps = room(3);
  b.map(unstack(products, 0), unstack(half, 0), tapsFrom);
  b.map(unstack(half, 1), unstack(taps, 1), tapsFrom);

  auto locate = [&](View view) {
    view = b.at(view, position[0]).transposed({2, 3, 1, 0});
    view = b.shifted(view, 2, position[1], inputs.depth).sliced(2, 0, inputs.depth);
    return b.shifted(view, 3, position[2], gradients.depth).sliced(3, 0, gradients.depth);
  };
  RegionFormula epilogue(b, region, region.op.getYielded());
  auto read = llvm::map_to_vector(epilogue.inputs(region.result.shape()), locate);
  read.push_back(taps);
  b.map(read, locate(region.result),
        [&](ArrayRef<Scalar> x) { return Scalars{epilogue.build(x.drop_back(), x.back())}; });
}

} // namespace tcc
