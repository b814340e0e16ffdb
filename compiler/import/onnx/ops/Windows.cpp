#include "compiler/import/onnx/ops/Windows.h"
#include "compiler/import/compose/Scatter.h"
#include "compiler/import/compose/Statistics.h"
#include "compiler/import/compose/Windows.h"
#include "compiler/import/onnx/OpTable.h"
#include "dialect/Dialect.h"
#include "runtime/support/Text.h"

namespace tcc::onnx {
namespace {

using compose::Windows;

/// Keeps the arithmetic on windows from overflowing.
constexpr int64_t maxWindowAttribute = 1 << 22;

enum class AutoPad { Explicit, Valid, SameUpper, SameLower };

Shape checkedList(Name name, Shape values, size_t length, int64_t least) {
  requireLength(name, values.size(), length);
  for (int64_t value : values)
    require(value >= least && value <= maxWindowAttribute,
            quote(name) + " holds " + llvm::Twine(value) + ", but must be from " +
                llvm::Twine(least) + " to " + llvm::Twine(maxWindowAttribute));
  return values;
}

Shape readList(Node &node, Name name, size_t length, int64_t least) {
  return checkedList(name, node.ints(name, Shape(length, least)), length, least);
}

/// The windows with their explicit padding.
Windows readWindows(Node &node, size_t rank, Shape kernel) {
  Shape pads = readList(node, "pads", 2 * rank, 0);
  return {checkedList("kernel_shape", std::move(kernel), rank, 1),
          readList(node, "strides", rank, 1), readList(node, "dilations", rank, 1),
          Shape(Dims(pads).take_front(rank)), Shape(Dims(pads).take_back(rank))};
}

AutoPad readAutoPad(Node &node) {
  return node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                           {"VALID", AutoPad::Valid},
                                           {"SAME_UPPER", AutoPad::SameUpper},
                                           {"SAME_LOWER", AutoPad::SameLower},
                                           {"", AutoPad::Explicit}});
}

/// The extent that `count` windows span.
template <typename Number>
Number span(const Windows &windows, size_t axis, Number count) {
  return (count - 1) * windows.stride[axis] + (windows.kernel[axis] - 1) * windows.dilation[axis] +
         1;
}

/// A negative total, which extends a transposed convolution, all goes to the end.
void sharePadding(Windows &windows, size_t axis, int64_t total, AutoPad mode) {
  windows.padLow[axis] = total < 0 ? 0 : mode == AutoPad::SameUpper ? total / 2 : total - total / 2;
  windows.padHigh[axis] = total - windows.padLow[axis];
}

Sizes spatialShape(Node &node) { return sizesOf(node.inputOfRank(0, 3)).dropFront(2); }

/// The padding that `auto_pad` asks for may depend on a run-time extent. Then it is no part of the
/// windows, and `x` is padded with `filler`, if the op has one.
Windows slidingWindows(Node &node, Value &x, Shape kernel, std::optional<double> filler) {
  Sizes extents = sizesOf(x).takeBack(spatialShape(node).size());
  Windows windows = readWindows(node, extents.size(), std::move(kernel));
  AutoPad mode = readAutoPad(node);
  if (mode == AutoPad::Explicit)
    return windows;
  Sizes low = Sizes::repeat(rankOf(x), 0), high = low;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    Extent missing = span(windows, axis, ceilDiv(extent, windows.stride[axis])) - extent;
    missing = mode == AutoPad::Valid ? 0 : larger(missing, 0);
    bool isStored = !missing.isFixed() && filler;
    sharePadding(windows, axis, isStored ? 0 : missing.fixed(), mode);
    if (isStored) {
      size_t dim = rankOf(x) - extents.size() + axis;
      low[dim] = floorDiv(missing + (mode == AutoPad::SameLower), 2);
      high[dim] = missing - low[dim];
    }
  }
  if (!high.isFixed())
    x = node.g.pad(x, node.g.scalar(x, *filler), low, high);
  return windows;
}

Value weightInput(Node &node) {
  int64_t rank = spatialShape(node).size() + 2;
  return node.inputOfRank(1, rank, rank);
}

Shape kernelOf(Node &node, Value weight) {
  require(rankOf(weight) == rankOf(node.inputOfRank(0, 3)), "the weight's rank is not the input's");
  Shape kernel(shapeOf(weight).drop_front(2));
  require(node.ints("kernel_shape", kernel) == kernel,
          "'kernel_shape' does not match the weight's " + formatShape(kernel));
  return kernel;
}

Value transposedConvolution(Node &node) {
  Sizes extents = spatialShape(node);
  size_t rank = extents.size();
  Windows windows = readWindows(node, rank, kernelOf(node, weightInput(node)));
  Shape extra = readList(node, "output_padding", rank, 0),
        wanted = node.ints("output_shape", Shape());
  if (!wanted.empty())
    wanted = checkedList("output_shape", Shape(Dims(wanted).take_back(rank)), rank, 1);
  AutoPad mode = readAutoPad(node);
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    Extent full = span(windows, axis, extent) + extra[axis];
    if (!wanted.empty())
      sharePadding(windows, axis, (full - wanted[axis]).fixed(), mode);
    else if (mode == AutoPad::Valid)
      sharePadding(windows, axis, 0, mode);
    else if (mode != AutoPad::Explicit)
      sharePadding(windows, axis, larger(full - extent * windows.stride[axis], 0).fixed(), mode);
    windows.padHigh[axis] -= extra[axis];
  }
  return compose::transposedConvolution(node.g, node.input(0), node.input(1), node.optionalInput(2),
                                        windows, node.integer("group", 1));
}

/// Adds overlapping blocks into an image, which is a transposed convolution with one-hot kernels.
Value columnsToImage(Node &node) {
  GraphBuilder &g = node.g;
  Value columns = node.inputOfRank(0, 3, 3);
  Shape image = node.knownInts(1, "the image's shape");
  checkShape(image);
  Windows windows = readWindows(node, image.size(), node.knownInts(2, "the block's shape"));
  int64_t taps = product(windows.kernel), channels = shapeOf(columns)[1] / taps;
  require(channels > 0 && shapeOf(columns)[1] == channels * taps,
          "the columns do not consist of whole blocks");

  Shape blocks(shapeOf(columns).take_front(2)), weightShape = {channels * taps, 1};
  for (auto [axis, extent] : llvm::enumerate(image)) {
    int64_t slack =
        extent + windows.padLow[axis] + windows.padHigh[axis] - span<int64_t>(windows, axis, 1);
    require(slack >= 0, "a block is larger than the image");
    blocks.push_back(slack / windows.stride[axis] + 1);
    windows.padHigh[axis] -= slack % windows.stride[axis];
  }
  weightShape.append(windows.kernel);
  Value oneHot = g.compare(Comparison::Eq, g.iota(taps, 0, 2), g.iota(taps, 1, 2));
  Value weight = g.broadcast(g.cast(oneHot, dtypeOf(columns)), {channels, taps, taps});
  return compose::transposedConvolution(g, g.reshape(columns, blocks),
                                        g.reshape(weight, weightShape), {}, windows, channels);
}

Windows poolWindows(Node &node, Value &x, std::optional<double> filler = {}) {
  Windows windows = slidingWindows(node, x, node.ints("kernel_shape"), filler);
  windows.ceilMode = node.flag("ceil_mode");
  return windows;
}

/// Where each channel of each sample starts in a tensor of the given shape.
Value planeOffsets(GraphBuilder &g, Dims shape) {
  Shape planes(shape.take_front(2));
  planes.resize(shape.size(), 1);
  return g.mul(g.reshape(g.iota(product(planes)), planes), product(shape.drop_front(2)));
}

Expr toColumnMajor(Expr position, Dims extents) {
  Expr result = position.like(0);
  for (int64_t extent : llvm::reverse(extents)) {
    result = result * extent + position.apply<RemOp>(extent);
    position = position / extent;
  }
  return result;
}

Value maxPool(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  Windows windows = poolWindows(node, x, node.wants(1) ? std::nullopt : std::optional(-HUGE_VAL));
  bool columnMajor = node.flag("storage_order");
  if (node.wants(1)) {
    Expr position(g, compose::maxPoolIndices(g, x, windows));
    if (columnMajor)
      position = toColumnMajor(position, spatialShape(node).fixed());
    node.setResult(position + planeOffsets(g, shapeOf(x)), 1);
  }
  return compose::maxPool(g, x, windows);
}

Value maxUnpool(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  Shape extents = spatialShape(node).fixed();
  Windows windows = readWindows(node, extents.size(), node.ints("kernel_shape"));
  Shape shape(shapeOf(x).take_front(2));
  for (auto [axis, extent] : llvm::enumerate(extents))
    shape.push_back(span(windows, axis, extent) - windows.padLow[axis] - windows.padHigh[axis]);
  if (node.has(2))
    shape = node.knownInts(2, "the output's shape");
  checkShape(shape);
  require(shape.size() == rankOf(x) && Dims(shape).take_front(2) == shapeOf(x).take_front(2),
          "an output of " + formatShape(shape) + " does not fit the input");

  int64_t plane = product(Dims(shape).drop_front(2));
  Expr position = node.expr(1) - planeOffsets(g, shape);
  g.checkAtRunTime((position < 0) | (position >= plane), "an index lies outside its channel");
  Shape rows = {shape[0], shape[1], product(extents)};
  Value zeros = g.full({shape[0], shape[1], plane}, dtypeOf(x), 0);
  return g.reshape(
      compose::scatterElements(g, zeros, 2, g.reshape(position, rows), g.reshape(x, rows)), shape);
}

int64_t readOrder(Node &node) {
  int64_t order = node.integer("p", 2);
  require(order >= 1, "'p' must be positive");
  return order;
}

Value lpPool(Node &node) {
  Expr x = node.floatExpr(0);
  double order = readOrder(node);
  Value powers = compose::power(x.apply<AbsOp>(), x.like(order));
  Windows windows = poolWindows(node, powers, 0);
  return compose::power(x.like(compose::sumPool(node.g, powers, windows)), x.like(1 / order));
}

Shape spatialDims(Node &node) { return compose::dimsFrom(2, rankOf(node.inputOfRank(0, 2))); }

} // namespace

Value convolutionOf(Node &node, Value x, Value weight, Value bias) {
  Windows windows = slidingWindows(node, x, kernelOf(node, weight), 0);
  return compose::convolution(node.g, x, weight, bias, windows, node.integer("group", 1));
}

Value averagePoolOf(Node &node, Value x) {
  Windows windows = poolWindows(node, x);
  return compose::averagePool(node.g, x, windows, node.flag("count_include_pad"));
}

Value convolution(Node &node) {
  Value weight = weightInput(node);
  return convolutionOf(node, node.input(0), weight, node.optionalInput(2));
}

void addWindowOps(OpTable &ops) {
  ops.add("Conv", convolution);
  ops.add("ConvTranspose", transposedConvolution);
  ops.add("Col2Im", columnsToImage);
  ops.add("MaxPool", maxPool);
  ops.add("MaxUnpool", maxUnpool);
  ops.add("LpPool", lpPool);
  ops.add("AveragePool", [](Node &node) { return averagePoolOf(node, node.floatExpr(0)); });
  ops.add("GlobalAveragePool",
          [](Node &node) { return node.g.mean(node.floatExpr(0), spatialDims(node)); });
  ops.add("GlobalMaxPool", [](Node &node) {
    return node.g.reduce(Reduction::Max, node.input(0), spatialDims(node));
  });
  ops.add("GlobalLpPool", [](Node &node) {
    return compose::vectorNorm(node.g, node.floatExpr(0), spatialDims(node), readOrder(node));
  });
}

} // namespace tcc::onnx
