#include "compiler/lowering/Winograd.h"

#include "compiler/lowering/WinogradPoints.h"
#include "dialect/ConvOps.h"

using namespace mlir;

namespace tcc {

using namespace winograd;

WinogradLowering::WinogradLowering(LinalgBuilder &b, BoundRegion &region)
    : WinogradStrips(b, region, region.result.shape()), filters(region.result.shape()[1].fixed()),
      blocks(ceilDiv(filters, schedule.getFilters())),
      bands(ceilDiv(strips, floorDiv(mostTiles, tiles))) {}

View WinogradLowering::scratchForPoints(Extent stripCount, int64_t depth) {
  Extent count = stripCount * tiles;
  return b.scratch(pointsLayout(count.isFixed() ? count : mostTiles, depth), b.builder.getF32Type())
      .sliced(1, 0, count);
}

void WinogradLowering::forBand(Scalar band, Scalar first, function_ref<void(Extent)> body) {
  if (!strips.isFixed()) {
    Scalar count = b.startOfPart(strips, bands, band + 1) - first;
    return body(b.bind(count, floorDiv(strips, bands).typical(), mostTiles));
  }
  EvenSplit split{strips.fixed(), bands.fixed()};
  b.dispatch(band, split.runs(), [&](Run run) { body(split.size(run.first)); });
}

void WinogradLowering::multiplyAndStore(Scalar firstStrip, Extent stripCount, Scalar block,
                                        const View &points) {
  View products = scratchForPoints(stripCount, schedule.getFilters());
  // [block, point, panel, channel, filter of the panel]
  View weights = region.viewOf(region.op.getAnchor()->getOperand(1));
  weights = b.shifted(weights, 0, block).sliced(0, 0, 1).reshaped(weights.shape().dropFront());
  AffineExpr point = b.loop(0), tile = b.loop(1), filter = b.loop(2), channel = b.loop(3);
  Operand lhs{b.memref(points), {point, tile, channel}};
  Operand rhs{b.panels(weights, 1, schedule.getFilters()), {point, filter, channel}};
  b.reduce({Reduction::Sum,
            DType::F32,
            {channels},
            {lhs, rhs},
            addProduct,
            region.op.getTileAttr(),
            /*vectorLoop=*/2},
           products);
  b.forEach(stripCount,
            [&](Scalar i) { transformOutput(firstStrip + i, block, stripOf(products, i)); });
}

void WinogradLowering::transformOutput(Scalar strip, Scalar block, const View &products) {
  Extent width = tiles * m;
  int64_t depth = schedule.getFilters();
  View half = b.scratch(staggered({side, width.most(), depth}), products.elementType())
                  .sliced(1, 0, width)
                  .reshaped({side, 1, width, depth});
  SmallVector<View> columns;
  for (int64_t i = 0; i < m; ++i)
    columns.push_back(half.sliced(2, i, tiles, m));
  b.map(unstack(products, 1), columns, outputTransform);

  // The last position along each axis may hang over the result's edge.
  Sizes result = region.result.shape().permuted({0, 2, 3, 1}), steps{1, m, width, depth};
  SmallVector<Scalar> at = b.delinearize(strip, grid);
  at.push_back(block);
  Sizes sizes = Sizes::repeat(4, 1);
  std::function<void(int64_t)> clip = [&](int64_t dim) {
    if (dim == 4) {
      auto locate = [&](View view) {
        view = view.transposed({0, 2, 3, 1});
        for (int64_t i = 0; i < 4; ++i)
          view = b.shifted(view, i, at[i], steps[i]).sliced(i, 0, sizes[i]);
        return view;
      };
      return storeRows(half.sliced(2, 0, sizes[2]).sliced(3, 0, sizes[3]), locate, sizes[1]);
    }
    auto sizeOf = [&](Extent i) { return visiblePart(i * steps[dim], steps[dim], result[dim]); };
    forPart(at[dim], ceilDiv(result[dim], steps[dim]), sizeOf, [&](const Sizes &part) {
      sizes[dim] = part[1];
      clip(dim + 1);
    });
  };
  clip(1);
}

void WinogradLowering::storeRows(const View &rows, function_ref<View(View)> locate, Extent height) {
  RegionFormula epilogue(b, region, region.op.getYielded());
  SmallVector<View> inputs = unstack(rows, 0);
  auto extras = llvm::map_to_vector(epilogue.inputs(region.result.shape()), locate);
  // If the height is open, the rows beyond it go to the last real one, which is stored after them.
  Shape stored = identityPermutation(height.isFixed() ? height.fixed() : m);
  if (!height.isFixed())
    std::ranges::reverse(stored);
  auto rowOf = [&](const View &view, int64_t row) {
    return view.sliced(1, height.isFixed() || row == 0 ? row : smaller(row, height - 1), 1);
  };
  View result = locate(region.result);
  SmallVector<View> outputs;
  for (int64_t row : stored) {
    outputs.push_back(rowOf(result, row));
    for (const View &extra : extras)
      inputs.push_back(rowOf(extra, row));
  }
  b.map(inputs, outputs, [&](ArrayRef<Scalar> x) {
    Scalars transformed = outputTransform(x.take_front(side)), results;
    for (auto [i, row] : llvm::enumerate(stored))
      results.push_back(
          epilogue.build(x.slice(side + i * extras.size(), extras.size()), transformed[row]));
    return results;
  });
}

OpenLayout WinogradLowering::weightsLayout() const {
  int64_t width = region.op.getTileAttr().getColumns();
  return OpenLayout::rowMajor(
      {blocks, side * side, schedule.getFilters() / width, channels, width});
}

void WinogradLowering::buildWeightTransform(const View &packed) {
  auto conv = region.anchor<Conv2dOp>();
  const Sizes &shape = packed.shape();
  View weights = region.viewOf(conv.getWeight())
                     .reshaped({blocks, 1, shape[2], shape[4], channels, 3, 3})
                     .transposed({0, 1, 2, 4, 3, 5, 6});
  SmallVector<View> taps;
  for (const View &row : unstack(weights, 5))
    for (const View &tap : unstack(row, 6))
      taps.push_back(tap.reshaped(tap.shape().dropBack(2)));
  if (conv.getMirrored())
    std::reverse(taps.begin(), taps.end());
  b.map(taps, unstack(packed, 1), [&](ArrayRef<Scalar> x) {
    auto transform = [&](Scalar first, Scalar second, Scalar third) {
      auto of = [](auto points) { return Scalars(points.begin(), points.end()); };
      return side == 4 ? of(transformTaps<4>(first, second, third))
                       : of(transformTaps<6>(first, second, third));
    };
    SmallVector<Scalars> columns;
    for (int64_t i = 0; i < 3; ++i)
      columns.push_back(transform(x[i], x[3 + i], x[6 + i]));
    Scalars points;
    for (int64_t row = 0; row < side; ++row)
      points.append(transform(columns[0][row], columns[1][row], columns[2][row]));
    return points;
  });
}

void WinogradLowering::buildWhole(const View &) {
  b.forAll(bands, [&](Scalar band) {
    Scalar first = b.startOfPart(strips, bands, band);
    forBand(band, first, [&](Extent count) {
      View points = scratchForPoints(count, channels);
      b.forEach(count,
                [&](Scalar i) { transformInput(first + i, b.index(0), stripOf(points, i)); });
      b.forEach(blocks, [&](Scalar block) { multiplyAndStore(first, count, block, points); });
    });
  });
}

void WinogradLowering::buildInputTransform(const View &points) {
  // A small map has too few strips for many threads.
  constexpr int64_t fewChannels = 64;
  int64_t depth = channels % fewChannels == 0 ? fewChannels : channels;
  b.forAll(strips * (channels / depth), [&](Scalar task) {
    SmallVector<Scalar> at = b.delinearize(task, {strips, channels / depth});
    Scalar first = at[1] * depth;
    transformInput(at[0], first, b.shifted(stripOf(points, at[0]), 3, first).sliced(3, 0, depth));
  });
}

void WinogradLowering::buildProducts(const View &points) {
  b.forAll(bands * blocks, [&](Scalar task) {
    SmallVector<Scalar> at = b.delinearize(task, {blocks, bands});
    Scalar first = b.startOfPart(strips, bands, at[1]);
    View rest = b.shifted(points, 1, first, tiles);
    forBand(at[1], first, [&](Extent count) {
      multiplyAndStore(first, count, at[0], rest.sliced(1, 0, count * tiles));
    });
  });
}

} // namespace tcc
