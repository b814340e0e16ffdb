#include "compiler/lowering/Winograd.h"

#include "compiler/lowering/WinogradPoints.h"
#include "dialect/ConvOps.h"

using namespace mlir;

namespace tcc {
namespace {

using namespace winograd;
using Scalars = LinalgBuilder::Scalars;

Scalar addScaled(Scalar base, Scalar x, double factor) {
  return multiplyAdd(x, x.constant(factor), base);
}

Scalars inputTransform(ArrayRef<Scalar> d) {
  if (d.size() == 4)
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  Scalar innerEven = addScaled(d[4], d[2], -outerSquared);
  Scalar innerOdd = addScaled(d[3], d[1], -outerSquared);
  Scalar outerEven = addScaled(d[4], d[2], -innerSquared);
  Scalar outerOdd = addScaled(d[3], d[1], -innerSquared);
  return {addScaled(outerEven, addScaled(d[2], d[0], -innerSquared), -outerSquared),
          addScaled(innerEven, innerOdd, inner),
          addScaled(innerEven, innerOdd, -inner),
          addScaled(outerEven, outerOdd, outer),
          addScaled(outerEven, outerOdd, -outer),
          addScaled(addScaled(d[5], d[3], -innerSquared), outerOdd, -outerSquared)};
}

Scalars outputTransform(ArrayRef<Scalar> p) {
  Scalar innerEven = p[1] + p[2], innerOdd = p[1] - p[2];
  if (p.size() == 4)
    return {p[0] + innerEven, innerOdd + p[3]};
  Scalar outerEven = p[3] + p[4], outerOdd = p[3] - p[4];
  return {
      p[0] + innerEven + outerEven, addScaled(innerOdd * inner, outerOdd, outer),
      addScaled(innerEven * innerSquared, outerEven, outerSquared),
      addScaled(addScaled(p[5], innerOdd, inner * innerSquared), outerOdd, outer * outerSquared)};
}

/// The view at each position of `dim`.
SmallVector<View> unstack(const View &view, int64_t dim) {
  SmallVector<View> parts;
  for (int64_t i = 0; i < view.shape()[dim].fixed(); ++i)
    parts.push_back(view.sliced(dim, i, 1));
  return parts;
}

/// Dense, except that planes of dimension 0 are a cache line further apart: the transforms touch
/// every plane at once, and at a power of two apart they would share one set of the cache.
OpenLayout staggered(const Sizes &shape) {
  OpenLayout layout = OpenLayout::rowMajor(shape);
  layout.strides[0] = roundUp(layout.strides[0], 32) + 16;
  return layout;
}

/// Of `length` positions from `start`, the first inside [0, extent), and how many are.
Sizes visiblePart(Extent start, Extent length, Extent extent) {
  Extent first = larger(-start, 0);
  return {first, smaller(length, extent - start) - first};
}

/// Builds `body` for the `part` at `position`, which is one of `count`. Parts of fixed sizes get
/// code for each size.
void forPart(LinalgBuilder &b, Scalar position, Extent count, function_ref<Sizes(Extent)> part,
             function_ref<void(const Sizes &)> body) {
  if (!count.isFixed())
    return body(part(b.bind(position)));
  b.dispatch(position, findRuns(count.fixed(), [&](int64_t i) { return part(i); }),
             [&](Run run) { body(part(run.first)); });
}

} // namespace

WinogradLowering::WinogradLowering(LinalgBuilder &b, BoundRegion &region)
    : b(b), region(region), schedule(region.op.getWinogradAttr()), m(schedule.getSize()),
      side(m + 2) {
  const Sizes &result = region.result.shape();
  channels = extentOf(region.op.getAnchor()->getOperand(0), 1).fixed();
  filters = result[1].fixed();
  blocks = ceilDiv(filters, schedule.getFilters());
  mostTiles = schedule.getStrip() * schedule.getBand();
  Extent across = ceilDiv(result[3], m);
  // The scratch memory has room for the longest strip.
  int64_t longest =
      across.isFixed() ? schedule.getStrip() : std::min(2 * schedule.getStrip(), mostTiles);
  Extent perRow = ceilDiv(across, longest);
  tiles = across.isFixed() ? longest : smaller(ceilDiv(across, perRow), longest);
  grid = {result[0], ceilDiv(result[2], m), perRow};
  strips = grid.count();
  bands = ceilDiv(strips, floorDiv(mostTiles, tiles));
}

/// [point, tile, channel]
OpenLayout WinogradLowering::pointsLayout(Extent tileCount, int64_t depth) const {
  return staggered({side * side, tileCount, depth});
}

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

/// [point row, point column, tile, channel]
View WinogradLowering::stripOf(const View &points, Scalar strip) {
  return b.shifted(points, 1, strip, tiles)
      .sliced(1, 0, tiles)
      .reshaped({side, side, tiles, points.shape()[2]});
}

void WinogradLowering::transformInput(Scalar strip, Scalar firstChannel, const View &points) {
  auto conv = region.anchor<Conv2dOp>();
  Extent width = tiles * m + 2;
  Window columns = conv.getWindow(1);
  SmallVector<Scalar> at = b.delinearize(strip, grid);
  View input = region.viewOf(conv.getInput()).transposed({0, 2, 3, 1}).sliced(0, 0, 1);
  input = b.shifted(b.shifted(b.shifted(input, 0, at[0]), 1, at[1], m), 2, at[2], tiles * m);
  Extent depth = points.shape()[3];
  input = b.shifted(input, 3, firstChannel).sliced(3, 0, depth);
  View half = b.scratch(staggered({side, width.most(), depth}), input.elementType())
                  .sliced(1, 0, width)
                  .reshaped({1, side, width, depth});

  auto columnsOf = [&](Extent i) {
    return visiblePart(columns.position(i * tiles * m, 0), width, columns.input);
  };
  forPart(b, at[2], grid[2], columnsOf, [&](const Sizes &x) {
    for (auto [start, end] : {std::pair<Extent, Extent>{0, x[0]}, {x[0] + x[1], width}})
      if (!alwaysAtMost(end, start))
        b.fill(half.sliced(2, start, end - start), DType::F32, 0);
    transformColumns(input.sliced(2, x[0] - columns.padBefore, x[1]), at[1],
                     half.sliced(2, x[0], x[1]));
  });

  SmallVector<View> taps;
  for (int64_t i = 0; i < side; ++i)
    taps.push_back(half.transposed({1, 0, 2, 3}).sliced(2, i, tiles, m));
  b.map(taps, unstack(points, 1), inputTransform);
}

/// Transforms down each column. `input` starts at the tile's first row, less any padding.
void WinogradLowering::transformColumns(const View &input, Scalar tileRow, const View &half) {
  Window rows = region.anchor<Conv2dOp>().getWindow(0);
  if (rows.input.isFixed()) {
    auto rowsOf = [&](Extent i) { return visiblePart(rows.position(i * m, 0), side, rows.input); };
    return forPart(b, tileRow, grid[1], rowsOf, [&](const Sizes &y) {
      b.map(unstack(input.sliced(1, y[0] - rows.padBefore, y[1]), 1), unstack(half, 1),
            [&](ArrayRef<Scalar> d) {
              Scalars all(side, d[0].constant(0));
              llvm::copy(d, all.begin() + y[0].fixed());
              return inputTransform(all);
            });
    });
  }
  // A row of padding is read from the nearest real one, and then cleared.
  SmallVector<View> nearest;
  Scalars isReal;
  Scalar top = tileRow * m;
  for (int64_t i = 0; i < side; ++i) {
    Scalar row = top + (i - rows.padBefore),
           inside = minimum(maximum(row, b.index(0)), b.index(rows.input - 1));
    nearest.push_back(b.shifted(input, 1, inside - top).sliced(1, 0, 1));
    isReal.push_back(equal(row, inside));
  }
  b.map(nearest, unstack(half, 1), [&](ArrayRef<Scalar> d) {
    Scalars all;
    for (auto [x, real] : llvm::zip(d, isReal))
      all.push_back(select(real, x, x.constant(0)));
    return inputTransform(all);
  });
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
    forPart(b, at[dim], ceilDiv(result[dim], steps[dim]), sizeOf, [&](const Sizes &part) {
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

void WinogradLowering::buildWhole() {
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
    SmallVector<Scalar> at = b.delinearize(task, {bands, blocks});
    Scalar first = b.startOfPart(strips, bands, at[0]);
    View rest = b.shifted(points, 1, first, tiles);
    forBand(at[0], first, [&](Extent count) {
      multiplyAndStore(first, count, at[1], rest.sliced(1, 0, count * tiles));
    });
  });
}

} // namespace tcc
