#include "compiler/lowering/WinogradStrips.h"

#include "compiler/lowering/WinogradPoints.h"
#include "dialect/Anchors.h"

using namespace mlir;

namespace tcc {

using namespace winograd;

static Scalar addScaled(Scalar base, Scalar x, double factor) {
  return multiplyAdd(x, x.constant(factor), base);
}

WinogradStrips::Scalars WinogradStrips::inputTransform(ArrayRef<Scalar> d) {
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

WinogradStrips::Scalars WinogradStrips::outputTransform(ArrayRef<Scalar> p) {
  Scalar innerEven = p[1] + p[2], innerOdd = p[1] - p[2];
  if (p.size() == 4)
    return {p[0] + innerEven, innerOdd + p[3]};
  Scalar outerEven = p[3] + p[4], outerOdd = p[3] - p[4];
  return {
      p[0] + innerEven + outerEven, addScaled(innerOdd * inner, outerOdd, outer),
      addScaled(innerEven * innerSquared, outerEven, outerSquared),
      addScaled(addScaled(p[5], innerOdd, inner * innerSquared), outerOdd, outer * outerSquared)};
}

SmallVector<View> WinogradStrips::unstack(const View &view, int64_t dim) {
  SmallVector<View> parts;
  for (int64_t i = 0; i < view.shape()[dim].fixed(); ++i)
    parts.push_back(view.sliced(dim, i, 1));
  return parts;
}

OpenLayout WinogradStrips::staggered(const Sizes &shape) {
  OpenLayout layout = OpenLayout::rowMajor(shape);
  layout.strides[0] = roundUp(layout.strides[0], 32) + 16;
  return layout;
}

Sizes WinogradStrips::visiblePart(Extent start, Extent length, Extent extent) {
  Extent first = larger(-start, 0);
  return {first, smaller(length, extent - start) - first};
}

void WinogradStrips::forPart(Scalar position, Extent count, function_ref<Sizes(Extent)> part,
                             function_ref<void(const Sizes &)> body) {
  if (!count.isFixed())
    return body(part(b.bind(position)));
  b.dispatch(position, findRuns(count.fixed(), [&](int64_t i) { return part(i); }),
             [&](Run run) { body(part(run.first)); });
}

WinogradStrips::WinogradStrips(LinalgBuilder &b, BoundRegion &region, const Sizes &output)
    : b(b), region(region), schedule(region.op.getWinogradAttr()), m(schedule.getSize()),
      side(m + 2), channels(extentOf(region.op.getAnchor()->getOperand(0), 1).fixed()),
      mostTiles(schedule.getStrip() * schedule.getBand()) {
  Extent across = ceilDiv(output[3], m);
  // The scratch memory has room for the longest strip.
  int64_t longest =
      across.isFixed() ? schedule.getStrip() : std::min(2 * schedule.getStrip(), mostTiles);
  Extent perRow = ceilDiv(across, longest);
  tiles = across.isFixed() ? longest : smaller(ceilDiv(across, perRow), longest);
  grid = {output[0], ceilDiv(output[2], m), perRow};
  strips = grid.count();
}

View WinogradStrips::stripOf(const View &points, Scalar strip) {
  return b.shifted(points, 1, strip, tiles)
      .sliced(1, 0, tiles)
      .reshaped({side, side, tiles, points.shape()[2]});
}

void WinogradStrips::transformInput(Scalar strip, Scalar firstChannel, const View &points) {
  Operation *anchor = region.op.getAnchor();
  transformStrip({region.viewOf(anchor->getOperand(0)), getWindow(anchor, 0), getWindow(anchor, 1),
                  inputTransform},
                 strip, firstChannel, points);
}

void WinogradStrips::transformStrip(const Source &source, Scalar strip, Scalar firstChannel,
                                    const View &points) {
  const Window &columns = source.columns;
  Extent width = tiles * m + columns.kernel - 1;
  SmallVector<Scalar> at = b.delinearize(strip, grid);
  View input = source.maps.transposed({0, 2, 3, 1}).sliced(0, 0, 1);
  input = b.shifted(b.shifted(b.shifted(input, 0, at[0]), 1, at[1], m), 2, at[2], tiles * m);
  Extent depth = points.shape()[3];
  input = b.shifted(input, 3, firstChannel).sliced(3, 0, depth);
  View half = b.scratch(staggered({side, width.most(), depth}), input.elementType())
                  .sliced(1, 0, width)
                  .reshaped({1, side, width, depth});

  auto columnsOf = [&](Extent i) {
    return visiblePart(columns.position(i * tiles * m, 0), width, columns.input);
  };
  forPart(at[2], grid[2], columnsOf, [&](const Sizes &x) {
    for (auto [start, end] : {std::pair<Extent, Extent>{0, x[0]}, {x[0] + x[1], width}})
      if (!alwaysAtMost(end, start))
        b.fill(half.sliced(2, start, end - start), DType::F32, 0);
    transformColumns(source, input.sliced(2, x[0] - columns.padBefore, x[1]), at[1],
                     half.sliced(2, x[0], x[1]));
  });

  SmallVector<View> taps;
  for (int64_t i = 0; i < m + columns.kernel - 1; ++i)
    taps.push_back(half.transposed({1, 0, 2, 3}).sliced(2, i, tiles, m));
  b.map(taps, unstack(points, 1), source.transform);
}

/// Transforms down each column. `input` starts at the tile's first row, less any padding.
void WinogradStrips::transformColumns(const Source &source, const View &input, Scalar tileRow,
                                      const View &half) {
  const Window &rows = source.rows;
  int64_t height = m + rows.kernel - 1;
  if (rows.input.isFixed()) {
    auto rowsOf = [&](Extent i) {
      return visiblePart(rows.position(i * m, 0), height, rows.input);
    };
    return forPart(tileRow, grid[1], rowsOf, [&](const Sizes &y) {
      b.map(unstack(input.sliced(1, y[0] - rows.padBefore, y[1]), 1), unstack(half, 1),
            [&](ArrayRef<Scalar> d) {
              Scalars all(height, d[0].constant(0));
              llvm::copy(d, all.begin() + y[0].fixed());
              return source.transform(all);
            });
    });
  }
  // A row of padding is read from the nearest real one, and then cleared.
  SmallVector<View> nearest;
  Scalars isReal;
  Scalar top = tileRow * m;
  for (int64_t i = 0; i < height; ++i) {
    Scalar row = top + (i - rows.padBefore),
           inside = minimum(maximum(row, b.index(0)), b.index(rows.input - 1));
    nearest.push_back(b.shifted(input, 1, inside - top).sliced(1, 0, 1));
    isReal.push_back(equal(row, inside));
  }
  b.map(nearest, unstack(half, 1), [&](ArrayRef<Scalar> d) {
    Scalars all;
    for (auto [x, real] : llvm::zip(d, isReal))
      all.push_back(select(real, x, x.constant(0)));
    return source.transform(all);
  });
}

} // namespace tcc
