#include "compiler/import/compose/Windows.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Math.h"
#include "dialect/ConvOps.h"
#include "dialect/PoolOps.h"

using mlir::Value;

namespace tcc::compose {
namespace {

/// Keeps the arithmetic on windows far from overflowing.
constexpr int64_t maxWindowNumber = int64_t{1} << 24;
/// Stands for a dimension of a plane that is not pooled.
constexpr int64_t noAxis = -1;

int64_t spatialRank(Value x) {
  require(rankOf(x) >= 3 && rankOf(x) <= 5,
          "the input has the shape " + sizesOf(x).format() +
              ", but needs a batch, channels and one to three spatial dimensions");
  return rankOf(x) - 2;
}

void checkList(Dims values, int64_t count, int64_t lowest, llvm::StringRef role) {
  require(values.size() == count, "the " + role + " has " + llvm::Twine(values.size()) +
                                      " values for " + llvm::Twine(count) + " spatial dimensions");
  for (int64_t value : values)
    require(value >= lowest && value <= maxWindowNumber,
            "the " + role + " cannot be " + llvm::Twine(value));
}

int64_t checkWindows(Value x, const Windows &windows) {
  int64_t count = spatialRank(x);
  checkList(windows.stride, count, 1, "stride");
  checkList(windows.dilation, count, 1, "dilation");
  checkList(windows.padLow, count, -maxWindowNumber, "padding");
  checkList(windows.padHigh, count, -maxWindowNumber, "padding");
  return count;
}

/// The windows of two of the spatial dimensions, as the dialect's ops take them.
struct Plane {
  Shape kernel, stride, dilation, padding;

  Plane(const Windows &windows, int64_t rows, int64_t columns) {
    auto pick = [&](Dims values, int64_t neutral) {
      auto at = [&](int64_t axis) {
        return axis == noAxis || axis >= values.size() ? neutral : values[axis];
      };
      return Shape{at(rows), at(columns)};
    };
    kernel = pick(windows.kernel, 1);
    stride = pick(windows.stride, 1);
    dilation = pick(windows.dilation, 1);
    padding = pick(windows.padLow, 0);
    padding.append(pick(windows.padHigh, 0));
  }
};

Value convolvePlanes(GraphBuilder &g, bool transposed, Value x, Value weight, Value bias,
                     const Plane &plane, int64_t groups) {
  if (transposed)
    return g.create<ConvTranspose2dOp>(x, weight, bias, plane.stride, plane.padding, plane.dilation,
                                       groups);
  return g.conv2d(x, weight, bias, plane.stride, plane.padding, plane.dilation, groups);
}

/// For each depth of the result and each tap, the depth of the input that it reads, or `depth`
/// where it reads zeros.
Value depthsRead(GraphBuilder &g, bool transposed, Extent depth, int64_t taps,
                 const Windows &windows) {
  int64_t stride = windows.stride[0], dilation = windows.dilation[0], low = windows.padLow[0];
  checkList({depth.typical(), taps}, 2, 1, "depth");
  int64_t reach = dilation * (taps - 1) + 1, padding = low + windows.padHigh[0];
  Extent count = transposed ? (depth - 1) * stride + reach - padding
                            : ceilDiv(depth + padding - reach + 1, stride);
  require(assumeAtMost(1, count), "the kernel is deeper than the padded input");
  checkList({count.typical()}, 1, 1, "depth of the result");
  Expr position(g, g.iota(count, 0, 2)), offset = Expr(g, g.iota(taps, 1, 2)) * dilation - low;
  Expr source = transposed ? (position - offset) / stride : position * stride + offset;
  Expr exists = (source >= 0) & (source < depth);
  if (transposed)
    exists = exists & (source * stride).equals(position - offset);
  return exists.select(source, depth);
}

/// A 3-D convolution is a 2-D one whose samples are the depths of the result, and whose channels
/// are each input channel at each tap in depth.
Value convolveVolumes(GraphBuilder &g, bool transposed, Value x, Value weight, Value bias,
                      const Windows &windows, int64_t groups) {
  Sizes in = sizesOf(x);
  Dims w = shapeOf(weight);
  Value depths = depthsRead(g, transposed, in[2], w[2], windows);
  Extent count = extentOf(depths, 0);
  Value padded = g.pad(x, g.scalar(x, 0), {0, 0, 0, 0, 0}, {0, 0, 1, 0, 0});
  Value planes = g.reshape(g.transpose(g.take(padded, 2, depths), {0, 2, 1, 3, 4, 5}),
                           {in[0] * count, in[1] * w[2], in[3], in[4]});
  weight = transposed ? g.reshape(g.swapDims(weight, 1, 2), {w[0] * w[2], w[1], w[3], w[4]})
                      : g.reshape(weight, {w[0], w[1] * w[2], w[3], w[4]});
  Value y = convolvePlanes(g, transposed, planes, weight, bias, Plane(windows, 1, 2), groups);
  Sizes out = sizesOf(y);
  return g.swapDims(g.reshape(y, {in[0], count, out[1], out[2], out[3]}), 1, 2);
}

Value convolve(GraphBuilder &g, bool transposed, Value x, Value weight, Value bias,
               const Windows &windows, int64_t groups) {
  int64_t count = checkWindows(x, windows);
  require(rankOf(weight) == rankOf(x), "a weight of shape " + sizesOf(weight).format() +
                                           " does not fit an input of shape " +
                                           sizesOf(x).format());
  if (count == 3)
    return convolveVolumes(g, transposed, x, weight, bias, windows, groups);
  if (count == 2)
    return convolvePlanes(g, transposed, x, weight, bias, Plane(windows, 0, 1), groups);
  return g.squeeze(convolvePlanes(g, transposed, g.unsqueeze(x, 2), g.unsqueeze(weight, 2), bias,
                                  Plane(windows, noAxis, 0), groups),
                   {2});
}

/// Pools a 4-D tensor whose rows and columns are the given spatial dimensions.
using PlanePool = std::function<Value(Value x, int64_t rows, int64_t columns)>;

Value asPlanes(GraphBuilder &g, Value volumes) {
  Sizes shape = sizesOf(volumes);
  return g.reshape(volumes, {shape[0], shape[1] * shape[2], shape[3], shape[4]});
}

/// Pooled planes of `volumes`, with their depth as rows and all their elements as columns.
Value asDepths(GraphBuilder &g, Value planes, Value volumes) {
  Sizes in = sizesOf(volumes);
  return g.reshape(planes, {in[0], in[1], in[2], sizesOf(planes).takeBack(2).count()});
}

Value asVolumes(GraphBuilder &g, Value depths, Value planes) {
  return g.reshape(depths, sizesOf(depths).takeFront(3).followedBy(sizesOf(planes).takeBack(2)));
}

/// Every pool is separable, so a volume is pooled plane by plane and then in depth.
Value poolAnyRank(GraphBuilder &g, Value x, const PlanePool &pool) {
  int64_t count = spatialRank(x);
  if (count == 1)
    return g.squeeze(pool(g.unsqueeze(x, 2), noAxis, 0), {2});
  if (count == 2)
    return pool(x, 0, 1);
  Value planes = pool(asPlanes(g, x), 1, 2);
  return asVolumes(g, pool(asDepths(g, planes, x), 0, noAxis), planes);
}

Value locateAnyRank(GraphBuilder &g, Value x, const PlanePool &pool, const PlanePool &locate) {
  if (spatialRank(x) < 3)
    return poolAnyRank(g, x, locate);
  Value planes = pool(asPlanes(g, x), 1, 2);
  Value maxima = asDepths(g, planes, x);
  Expr depth = Expr(g, locate(maxima, 0, noAxis)) / shapeOf(maxima)[3];
  Value inPlane = gatherElements(g, asDepths(g, locate(asPlanes(g, x), 1, 2), x), 2, depth);
  return asVolumes(g, depth * product(shapeOf(x).take_back(2)) + inPlane, planes);
}

/// `flags` are the attributes that follow `ceil_mode`.
template <typename Op, typename... Flags>
PlanePool windowPool(GraphBuilder &g, Value input, const Windows &windows, Flags... flags) {
  checkList(windows.kernel, checkWindows(input, windows), 1, "kernel size");
  return [&g, &windows, flags...](Value x, int64_t rows, int64_t columns) {
    Plane plane(windows, rows, columns);
    return g.create<Op>(x, plane.kernel, plane.stride, plane.padding, plane.dilation,
                        windows.ceilMode, flags...);
  };
}

template <typename Op>
PlanePool adaptivePool(GraphBuilder &g, Value input, const Sizes &size) {
  checkList(size.typical(), spatialRank(input), 1, "output size");
  return [&g, size](Value x, int64_t rows, int64_t columns) {
    return g.create<Op>(x, Sizes{rows == noAxis ? extentOf(x, 2) : size[rows],
                                 columns == noAxis ? extentOf(x, 3) : size[columns]});
  };
}

} // namespace

Value convolution(GraphBuilder &g, Value x, Value weight, Value bias, const Windows &windows,
                  int64_t groups) {
  return convolve(g, /*transposed=*/false, x, weight, bias, windows, groups);
}

Value transposedConvolution(GraphBuilder &g, Value x, Value weight, Value bias,
                            const Windows &windows, int64_t groups) {
  return convolve(g, /*transposed=*/true, x, weight, bias, windows, groups);
}

Value maxPool(GraphBuilder &g, Value x, const Windows &windows) {
  return poolAnyRank(g, x, windowPool<MaxPool2dOp>(g, x, windows));
}

Value maxPoolIndices(GraphBuilder &g, Value x, const Windows &windows) {
  return locateAnyRank(g, x, windowPool<MaxPool2dOp>(g, x, windows),
                       windowPool<MaxPool2dIndicesOp>(g, x, windows));
}

Value sumPool(GraphBuilder &g, Value x, const Windows &windows) {
  return poolAnyRank(g, x, windowPool<SumPool2dOp>(g, x, windows));
}

Value averagePool(GraphBuilder &g, Value x, const Windows &windows, bool countPadding) {
  return poolAnyRank(g, x, windowPool<AvgPool2dOp>(g, x, windows, countPadding));
}

Value adaptiveAveragePool(GraphBuilder &g, Value x, const Sizes &size) {
  return poolAnyRank(g, x, adaptivePool<AdaptiveAvgPool2dOp>(g, x, size));
}

Value adaptiveMaxPool(GraphBuilder &g, Value x, const Sizes &size) {
  return poolAnyRank(g, x, adaptivePool<AdaptiveMaxPool2dOp>(g, x, size));
}

Value adaptiveMaxPoolIndices(GraphBuilder &g, Value x, const Sizes &size) {
  return locateAnyRank(g, x, adaptivePool<AdaptiveMaxPool2dOp>(g, x, size),
                       adaptivePool<AdaptiveMaxPool2dIndicesOp>(g, x, size));
}

} // namespace tcc::compose
