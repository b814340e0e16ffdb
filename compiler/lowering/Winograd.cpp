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
  for (int64_t i = 0; i < view.shape()[dim]; ++i)
    parts.push_back(view.sliced(dim, i, 1));
  return parts;
}

/// Dense, except that planes of dimension 0 are a cache line further apart: the transforms touch
/// every plane at once, and at a power of two apart they would share one set of the cache.
Layout staggered(Dims shape) {
  Layout layout = Layout::rowMajor(shape);
  layout.strides[0] = roundUp(layout.strides[0], 32) + 16;
  return layout;
}

/// Of `length` positions from `start`, the first inside [0, extent), and how many are.
Shape visiblePart(int64_t start, int64_t length, int64_t extent) {
  int64_t first = std::max<int64_t>(-start, 0);
  return {first, std::min(length, extent - start) - first};
}

} // namespace

WinogradLowering::WinogradLowering(LinalgBuilder &b, BoundRegion &region)
    : b(b), region(region), schedule(region.op.getWinogradAttr()), m(schedule.getSize()),
      side(m + 2) {
  Dims result = region.result.shape();
  channels = shapeOf(region.op.getAnchor()->getOperand(0))[1];
  filters = result[1];
  blocks = ceilDiv(filters, schedule.getFilters());
  grid = {result[0], ceilDiv(result[2], m), ceilDiv(result[3], m * schedule.getStrip())};
  strips = product(grid);
  bands = {strips, ceilDiv(strips, schedule.getBand())};
}

/// [point, tile, channel]
Layout WinogradLowering::pointsLayout(int64_t stripCount, int64_t depth) const {
  return staggered({side * side, stripCount * schedule.getStrip(), depth});
}

/// [point row, point column, tile, channel]
View WinogradLowering::stripOf(const View &points, Scalar strip) {
  int64_t tiles = schedule.getStrip();
  return b.shifted(points, 1, strip, tiles)
      .sliced(1, 0, tiles)
      .reshaped({side, side, tiles, points.shape()[2]});
}

void WinogradLowering::transformInput(Scalar strip, const View &points) {
  auto conv = region.anchor<Conv2dOp>();
  int64_t tiles = schedule.getStrip(), width = tiles * m + 2;
  Window rows = conv.getWindow(0), columns = conv.getWindow(1);
  SmallVector<Scalar> at = b.delinearize(strip, grid);
  View input = region.viewOf(conv.getInput()).transposed({0, 2, 3, 1}).sliced(0, 0, 1);
  input = b.shifted(b.shifted(b.shifted(input, 0, at[0]), 1, at[1], m), 2, at[2], tiles * m);
  View half = b.scratch(staggered({side, width, channels}), input.elementType())
                  .reshaped({1, side, width, channels});

  auto rowsOf = [&](int64_t i) { return visiblePart(rows.position(i * m, 0), side, rows.input); };
  auto columnsOf = [&](int64_t i) {
    return visiblePart(columns.position(i * tiles * m, 0), width, columns.input);
  };
  b.dispatch(at[2], findRuns(grid[2], columnsOf), [&](Run across) {
    Shape x = columnsOf(across.first);
    for (auto [start, end] : {std::pair<int64_t, int64_t>{0, x[0]}, {x[0] + x[1], width}})
      if (start < end)
        b.fill(half.sliced(2, start, end - start), DType::F32, 0);
    b.dispatch(at[1], findRuns(grid[1], rowsOf), [&](Run down) {
      Shape y = rowsOf(down.first);
      View visible =
          input.sliced(1, y[0] - rows.padBefore, y[1]).sliced(2, x[0] - columns.padBefore, x[1]);
      b.map(unstack(visible, 1), unstack(half.sliced(2, x[0], x[1]), 1), [&](ArrayRef<Scalar> d) {
        Scalars all(side, d[0].constant(0));
        llvm::copy(d, all.begin() + y[0]);
        return inputTransform(all);
      });
    });
  });

  SmallVector<View> taps;
  for (int64_t i = 0; i < side; ++i)
    taps.push_back(half.transposed({1, 0, 2, 3}).sliced(2, i, tiles, m));
  b.map(taps, unstack(points, 1), inputTransform);
}

void WinogradLowering::multiplyAndStore(Scalar firstStrip, int64_t stripCount, Scalar block,
                                        const View &points) {
  View products = b.scratch(pointsLayout(stripCount, schedule.getFilters()), points.elementType());
  // [block, point, panel, channel, filter of the panel]
  View weights = region.viewOf(region.op.getAnchor()->getOperand(1));
  weights = b.shifted(weights, 0, block).sliced(0, 0, 1).reshaped(weights.shape().drop_front());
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
  int64_t tiles = schedule.getStrip(), width = tiles * m, depth = schedule.getFilters();
  View half = b.scratch(staggered({side, width, depth}), products.elementType())
                  .reshaped({side, 1, width, depth});
  SmallVector<View> columns;
  for (int64_t i = 0; i < m; ++i)
    columns.push_back(half.sliced(2, i, tiles, m));
  b.map(unstack(products, 1), columns, outputTransform);

  // The last position along each axis may hang over the result's edge.
  Shape result = permute(region.result.shape(), {0, 2, 3, 1}), steps{1, m, width, depth};
  SmallVector<Scalar> at = b.delinearize(strip, grid);
  at.push_back(block);
  Shape sizes(4, 1);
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
    auto sizeOf = [&](int64_t i) { return visiblePart(i * steps[dim], steps[dim], result[dim]); };
    b.dispatch(at[dim], findRuns(ceilDiv(result[dim], steps[dim]), sizeOf), [&](Run run) {
      sizes[dim] = sizeOf(run.first)[1];
      clip(dim + 1);
    });
  };
  clip(1);
}

void WinogradLowering::storeRows(const View &rows, function_ref<View(View)> locate,
                                 int64_t height) {
  RegionFormula epilogue(b, region, region.op.getYielded());
  SmallVector<View> inputs = unstack(rows, 0);
  auto extras = llvm::map_to_vector(epilogue.inputs(region.result.shape()), locate);
  for (int64_t row = 0; row < height; ++row)
    for (const View &extra : extras)
      inputs.push_back(extra.sliced(1, row, 1));
  b.map(inputs, unstack(locate(region.result), 1), [&](ArrayRef<Scalar> x) {
    Scalars results = outputTransform(x.take_front(side));
    results.truncate(height);
    for (auto [row, value] : llvm::enumerate(results))
      value = epilogue.build(x.slice(side + row * extras.size(), extras.size()), value);
    return results;
  });
}

Layout WinogradLowering::weightsLayout() const {
  int64_t width = region.op.getTileAttr().getColumns();
  return Layout::rowMajor({blocks, side * side, schedule.getFilters() / width, channels, width});
}

void WinogradLowering::buildWeightTransform(const View &packed) {
  auto conv = region.anchor<Conv2dOp>();
  Dims shape = packed.shape();
  View weights = region.viewOf(conv.getWeight())
                     .reshaped({blocks, 1, shape[2], shape[4], channels, 3, 3})
                     .transposed({0, 1, 2, 4, 3, 5, 6});
  SmallVector<View> taps;
  for (const View &row : unstack(weights, 5))
    for (const View &tap : unstack(row, 6))
      taps.push_back(tap.reshaped(tap.shape().drop_back(2)));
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
  b.forAll(bands.parts, [&](Scalar band) {
    Scalar first = bands.start(band);
    b.dispatch(band, bands.runs(), [&](Run run) {
      int64_t count = bands.size(run.first);
      View points = b.scratch(pointsLayout(count, channels), b.builder.getF32Type());
      b.forEach(count, [&](Scalar i) { transformInput(first + i, stripOf(points, i)); });
      b.forEach(blocks, [&](Scalar block) { multiplyAndStore(first, count, block, points); });
    });
  });
}

void WinogradLowering::buildInputTransform(const View &points) {
  b.forAll(strips, [&](Scalar strip) { transformInput(strip, stripOf(points, strip)); });
}

void WinogradLowering::buildProducts(const View &points) {
  b.forAll(bands.parts * blocks, [&](Scalar task) {
    SmallVector<Scalar> at = b.delinearize(task, {bands.parts, blocks});
    Scalar first = bands.start(at[0]);
    View rest = b.shifted(points, 1, first, schedule.getStrip());
    b.dispatch(at[0], bands.runs(), [&](Run run) {
      int64_t count = bands.size(run.first);
      multiplyAndStore(first, count, at[1], rest.sliced(1, 0, count * schedule.getStrip()));
    });
  });
}

} // namespace tcc
