#include "compiler/import/compose/GridSample.h"

#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"
#include "runtime/support/Error.h"

namespace tcc::compose {
namespace {

using mlir::Value;

constexpr int64_t maxSpatialRank = 3;

/// One element that a point reads along one dimension. `weight` and `inside` may be null.
struct Tap {
  Value index;
  Value weight;
  Value inside;
};

/// Turns the grid's coordinates along one dimension into taps.
class AxisSampler {
public:
  AxisSampler(TensorBuilder &b, Extent extent, GridPadding padding, bool alignCorners)
      : b(b), extent(extent), padding(padding), alignCorners(alignCorners) {}

  llvm::SmallVector<Tap, 4> taps(Value coordinate, Interpolation kind) {
    Value shifted = b.add(coordinate, 1);
    Value position = alignCorners ? b.mul(shifted, b.mul(like(shifted, extent - 1), 0.5))
                                  : b.mul(b.add(b.mul(shifted, like(shifted, extent)), -1), 0.5);
    // Cubic sampling pads each tap; the others pad the point itself.
    if (kind != Interpolation::Cubic)
      position = pad(position);
    if (kind == Interpolation::Nearest)
      return {tapAt(b.create<RoundOp>(position), {})};

    Value below = b.create<FloorOp>(position);
    Value fraction = b.sub(position, below);
    Value rest = b.sub(b.scalar(fraction, 1), fraction);
    if (kind == Interpolation::Linear)
      return {tapAt(below, rest), tapAt(b.add(below, 1), fraction)};
    return {tapAt(pad(b.add(below, -1)), outerWeight(fraction, rest)),
            tapAt(pad(below), innerWeight(fraction)),
            tapAt(pad(b.add(below, 1)), innerWeight(rest)),
            tapAt(pad(b.add(below, 2)), outerWeight(rest, fraction))};
  }

private:
  static constexpr double cubicCoefficient = -0.75;

  Value like(Value x, Extent number) {
    return number.isFixed() ? b.scalar(x, number.fixed()) : b.cast(b.extent(number), dtypeOf(x));
  }

  /// The cubic filter at a distance of `t`, and of 1 + `t`, where `rest` is 1 - `t`.
  Value innerWeight(Value t) {
    Value slope = b.add(b.mul(t, cubicCoefficient + 2), -(cubicCoefficient + 3));
    return b.add(b.mul(slope, b.mul(t, t)), 1);
  }
  Value outerWeight(Value t, Value rest) {
    return b.mul(b.mul(t, cubicCoefficient), b.mul(rest, rest));
  }

  Value clamp(Value position) {
    Value raised = b.create<MaximumOp>(position, b.scalar(position, 0));
    return b.create<MinimumOp>(raised, like(position, extent - 1));
  }

  Value pad(Value position) {
    if (padding == GridPadding::Zeros)
      return position;
    if (padding == GridPadding::Reflection && extent.most() > 1) {
      double low = alignCorners ? 0 : -0.5;
      Value span = like(position, larger(extent - alignCorners, 1));
      Value distance = b.create<AbsOp>(b.add(position, -low));
      Value phase = b.create<RemOp>(distance, b.mul(span, 2));
      position = b.sub(b.add(span, low), b.create<AbsOp>(b.sub(phase, span)));
    }
    return clamp(position);
  }

  Tap tapAt(Value position, Value weight) {
    Value inside;
    if (padding == GridPadding::Zeros)
      inside = b.compare(Comparison::Eq, position, clamp(position));
    return {b.cast(position, DType::I64), weight, inside};
  }

  TensorBuilder &b;
  Extent extent;
  GridPadding padding;
  bool alignCorners;
};

} // namespace

Value gridSample(TensorBuilder &b, Value x, Value grid, Interpolation kind, GridPadding padding,
                 bool alignCorners) {
  int64_t rank = rankOf(x), spatial = rank - 2;
  if (spatial < 1 || spatial > maxSpatialRank || rankOf(grid) != rank ||
      sizesOf(grid).back() != spatial || !assumeEqual(extentOf(grid, 0), extentOf(x, 0)))
    throw Error("a grid of " + sizesOf(grid).format() + " does not fit an input of " +
                sizesOf(x).format());

  Sizes points = sizesOf(grid).dropBack();
  points.insert(points.begin() + 1, 1);
  Sizes shape = points.with(1, extentOf(x, 1));
  Shape dims = {0, 1};
  dims.append(spatial, -1);

  llvm::SmallVector<llvm::SmallVector<Tap, 4>, maxSpatialRank> axes;
  for (int64_t axis = 0; axis < spatial; ++axis) {
    Value coordinate = b.reshape(b.slice(grid, rank - 1, spatial - 1 - axis, 1), points);
    axes.push_back(
        AxisSampler(b, extentOf(x, 2 + axis), padding, alignCorners).taps(coordinate, kind));
  }

  llvm::SmallVector<Value> indices(spatial);
  std::function<Value(int64_t)> sample = [&](int64_t axis) {
    if (axis == spatial)
      return b.gather(x, indices, dims, shape);
    Value sum;
    for (const Tap &tap : axes[axis]) {
      indices[axis] = tap.index;
      Value term = sample(axis + 1);
      if (tap.weight)
        term = b.mul(term, tap.weight);
      if (tap.inside)
        term = b.where(tap.inside, term, b.scalar(term, 0));
      sum = sum ? b.add(sum, term) : term;
    }
    return sum;
  };
  return sample(0);
}

Value affineGrid(TensorBuilder &b, Value theta, Dims size, bool alignCorners) {
  int64_t rank = size.size(), spatial = rank - 2;
  if (spatial < 2 || spatial > maxSpatialRank ||
      shapeOf(theta) != Dims({size[0], spatial, spatial + 1}))
    throw Error("matrices of " + sizesOf(theta).format() + " do not fit an image of " +
                formatShape(size));

  Shape columnShape(rank, 1);
  columnShape.front() = size[0];
  columnShape.back() = spatial;
  auto column = [&](int64_t i) { return b.reshape(b.slice(theta, 2, i, 1), columnShape); };

  Value grid = column(spatial);
  for (int64_t axis = 0; axis < spatial; ++axis) {
    int64_t extent = size[2 + axis];
    double span = alignCorners && extent > 1 ? extent - 1 : extent;
    Value steps = b.cast(b.iota(extent, 1 + axis, rank), dtypeOf(theta));
    Value coordinate = b.mul(b.add(steps, (1 - extent) / 2.0), 2 / span);
    grid = b.add(grid, b.mul(coordinate, column(spatial - 1 - axis)));
  }
  return grid;
}

} // namespace tcc::compose
