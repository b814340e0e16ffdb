#include "dialect/PoolOps.h"

#include "dialect/Anchors.h"
#include "dialect/Family.h"
#include "dialect/Narrow.h"

using namespace mlir;

namespace tcc {
namespace {

template <typename Op>
InferredType inferPool(Op op) {
  if (failed(verifyRank(op, "input", op.getInput(), 4)))
    return failure();
  Sizes shape = sizesOf(op.getInput());
  for (int axis : {0, 1}) {
    Window window = op.getWindow(axis);
    if (failed(window.verify(op)))
      return failure();
    shape[2 + axis] = window.output();
  }
  return tensorTypeOf(shape, wideElementType(op.getInput()));
}

template <typename Op>
InferredType inferAdaptivePool(Op op) {
  if (failed(verifyRank(op, "input", op.getInput(), 4)))
    return failure();
  Sizes input = sizesOf(op.getInput()), size = op.getSize();
  auto isInRange = [](Extent x) { return assumeAtMost(0, x) && x.typical() <= (1 << 22); };
  if (size.size() != 2 || !llvm::all_of(size, isInRange) || !assumeAtMost(1, input[2]) ||
      !assumeAtMost(1, input[3]))
    return op.emitOpError() << "cannot pool " << input.format() << " to " << size.format();
  return typeLike(op.getInput(), {input[0], input[1], size[0], size[1]});
}

InferredType asIndices(InferredType type) {
  if (failed(type))
    return failure();
  return tensorTypeOf(sizesOf(*type), IntegerType::get(type->getContext(), 64));
}

/// For each output along one axis, the input positions that it covers.
using Coverage = std::vector<Shape>;

Coverage cover(const FixedWindow &window) {
  Coverage coverage(window.output());
  for (auto [output, positions] : llvm::enumerate(coverage))
    for (int64_t tap = 0; tap < window.kernel; ++tap)
      if (int64_t at = window.position(output, tap); at >= 0 && at < window.input)
        positions.push_back(at);
  return coverage;
}

template <typename Op>
Coverage coverAdaptively(Op op, int axis) {
  int64_t input = extentOf(op.getInput(), 2 + axis).fixed(), outputs = op.getSize()[axis].fixed();
  Coverage coverage(outputs);
  for (auto [output, positions] : llvm::enumerate(coverage))
    for (int64_t at = output * input / outputs; at < ceilDiv((output + 1) * input, outputs); ++at)
      positions.push_back(at);
  return coverage;
}

/// The coverage as a table of [outputs, longest window]; short windows repeat their last position.
Value positionTable(TensorBuilder &b, const Coverage &coverage) {
  int64_t longest = 1;
  for (const Shape &positions : coverage)
    longest = std::max<int64_t>(longest, positions.size());
  Shape table;
  for (const Shape &positions : coverage) {
    llvm::append_range(table, positions);
    table.append(longest - positions.size(), positions.empty() ? 0 : positions.back());
  }
  return b.intConstant({static_cast<int64_t>(coverage.size()), longest}, table);
}

Value maxPositions(TensorBuilder &b, Value x, const Coverage &rows, const Coverage &columns) {
  Value rowTable = positionTable(b, rows), columnTable = positionTable(b, columns);
  Value windows = b.take(b.take(x, 3, columnTable), 2, rowTable);
  Value rowStarts = b.mul(b.unsqueeze(b.unsqueeze(rowTable, 2), 2), extentOf(x, 3).fixed());
  Value positions = b.add(rowStarts, columnTable);
  Value largest = b.reduce(Reduction::Max, windows, {3, 5});
  Value first = b.where(b.compare(Comparison::Eq, windows, largest), positions,
                        b.scalar(positions, maxElements));
  Value lastNan = b.where(b.isNan(windows), positions, b.scalar(positions, -1));
  return b.squeeze(b.where(b.isNan(largest), b.reduce(Reduction::Max, lastNan, {3, 5}),
                           b.reduce(Reduction::Min, first, {3, 5})),
                   {3, 5});
}

/// The ordinary pool that an adaptive one equals, when the sizes divide.
template <typename Pool, typename Op>
Value poolEvenly(TensorBuilder &b, Op op) {
  Shape kernel;
  for (auto [axis, outputs] : llvm::enumerate(op.getSize())) {
    std::optional<Extent> length = exactDiv(extentOf(op.getInput(), 2 + axis), outputs);
    if (!length || !length->isFixed())
      return nullptr;
    kernel.push_back(length->fixed());
  }
  return b.create<Pool>(op.getInput(), kernel, kernel, Dims{0, 0, 0, 0}, Dims{1, 1});
}

/// For each window along an axis whose extent is open, how many of its taps count.
Value countOpenTaps(TensorBuilder &b, AvgPool2dOp op, int axis) {
  Window window = op.getWindow(axis);
  bool withPadding = op.getCountIncludePad();
  if (!window.ceilMode && (withPadding || window.padBefore + window.padAfter == 0))
    return b.scalar(op.getInput(), window.kernel);
  Value starts = b.add(b.mul(b.iota(window.output(), 0, 2), window.stride), -window.padBefore);
  Value positions = b.add(starts, b.mul(b.iota(window.kernel, 1, 2), window.dilation));
  Value counts =
      b.combine(Reduction::Min,
                b.compare(Comparison::Ge, positions, b.extent(withPadding ? -window.padBefore : 0)),
                b.compare(Comparison::Lt, positions,
                          b.extent(window.input + (withPadding ? window.padAfter : 0))));
  return b.alongDim(b.reduce(Reduction::Sum, b.cast(counts, dtypeOf(op)), 1), 2 + axis, 4);
}

/// The mean or the maximum of adaptive windows, whose positions are computed when the model runs.
Value poolOpenAxis(TensorBuilder &b, Reduction kind, Value x, int64_t dim, Extent outputs) {
  Extent input = extentOf(x, dim);
  if (input == outputs)
    return x;
  Value scaled = b.mul(b.iota(outputs, 0, 2), b.extent(input));
  Value first = b.div(scaled, b.extent(outputs));
  Value last = b.div(b.add(scaled, b.extent(input - 1)), b.extent(outputs));
  Value positions = b.add(first, b.iota(outputs == 1 ? input : ceilDiv(input, outputs) + 1, 1, 2));
  Value windows = b.take(x, dim, b.combine(Reduction::Min, positions, last));
  if (kind == Reduction::Max)
    return b.squeeze(b.reduce(kind, windows, dim + 1), dim + 1);
  auto aligned = [&](Value table) { return dim == 2 ? b.unsqueeze(table, 2) : table; };
  windows = b.where(aligned(b.compare(Comparison::Le, positions, last)), windows, b.scalar(x, 0));
  Value length = b.cast(b.add(b.sub(last, first), 1), dtypeOf(x));
  return b.squeeze(b.div(b.reduce(kind, windows, dim + 1), aligned(length)), dim + 1);
}

/// Whether the pool has a single window, which holds the whole map and no padding.
bool isGlobal(AvgPool2dOp op) {
  return llvm::all_of(std::array{op.getWindow(0), op.getWindow(1)}, [](const Window &window) {
    return window.input == window.kernel && window.input == window.span() &&
           window.padBefore == 0 && window.output() == 1;
  });
}

} // namespace

InferredType MaxPool2dOp::inferType() { return inferPool(*this); }
InferredType MaxPool2dIndicesOp::inferType() { return asIndices(inferPool(*this)); }
InferredType SumPool2dOp::inferType() { return inferPool(*this); }
InferredType AvgPool2dOp::inferType() { return inferPool(*this); }
InferredType AdaptiveAvgPool2dOp::inferType() { return inferAdaptivePool(*this); }
InferredType AdaptiveMaxPool2dOp::inferType() { return inferAdaptivePool(*this); }
InferredType AdaptiveMaxPool2dIndicesOp::inferType() { return asIndices(inferAdaptivePool(*this)); }

Value MaxPool2dIndicesOp::decompose(TensorBuilder &b) {
  return maxPositions(b, getInput(), cover(getWindow(0).fixed()), cover(getWindow(1).fixed()));
}

Value AvgPool2dOp::decompose(TensorBuilder &b) {
  if (isGlobal(*this))
    return b.mean(getInput(), {2, 3});
  auto counts = [&](int axis) {
    if (!getWindow(axis).input.isFixed())
      return countOpenTaps(b, *this, axis);
    FixedWindow window = getWindow(axis).fixed();
    int64_t low = getCountIncludePad() ? -window.padBefore : 0;
    int64_t high = window.input + (getCountIncludePad() ? window.padAfter : 0);
    std::vector<double> taps(window.output());
    for (auto [output, count] : llvm::enumerate(taps))
      for (int64_t tap = 0; tap < window.kernel; ++tap)
        count += window.position(output, tap) >= low && window.position(output, tap) < high;
    if (llvm::all_equal(taps))
      return b.scalar(getInput(), taps.front());
    return b.alongDim(b.realConstant(window.output(), dtypeOf(getInput()), taps), 2 + axis, 4);
  };
  Value sum = b.create<SumPool2dOp>(getInput(), getKernel(), getStride(), getPadding(),
                                    getDilation(), getCeilMode());
  Value rows = counts(0);
  return b.div(sum, b.mul(rows, counts(1)));
}

Value AdaptiveAvgPool2dOp::decompose(TensorBuilder &b) {
  if (Value pooled = poolEvenly<AvgPool2dOp>(b, *this))
    return pooled;
  Value x = getInput();
  if (getSize().count() == 1)
    return b.mean(x, {2, 3});
  for (int axis : {1, 0}) {
    if (isOpen(x) || isOpen(*this)) {
      x = poolOpenAxis(b, Reduction::Sum, x, 2 + axis, getSize()[axis]);
      continue;
    }
    Coverage coverage = coverAdaptively(*this, axis);
    Shape lengths;
    for (const Shape &positions : coverage)
      lengths.push_back(positions.size());
    int64_t dim = 2 + axis;
    Value windows = b.take(x, dim, positionTable(b, coverage));
    Value length = b.alongDim(b.intConstant(lengths.size(), lengths), dim, 5);
    Value inside = b.compare(Comparison::Lt, b.iota(shapeOf(windows)[dim + 1], dim + 1, 5), length);
    Value sum = b.reduce(Reduction::Sum, b.where(inside, windows, b.scalar(x, 0)), dim + 1);
    x = b.squeeze(b.div(sum, b.cast(length, dtypeOf(x))), dim + 1);
  }
  return x;
}

Value AdaptiveMaxPool2dOp::decompose(TensorBuilder &b) {
  if (getSize().count() == 1)
    return b.reduce(Reduction::Max, getInput(), {2, 3});
  if (Value pooled = poolEvenly<MaxPool2dOp>(b, *this))
    return pooled;
  Value x = getInput();
  for (int axis : {1, 0}) {
    if (isOpen(x) || isOpen(*this)) {
      x = poolOpenAxis(b, Reduction::Max, x, 2 + axis, getSize()[axis]);
      continue;
    }
    Value windows = b.take(x, 2 + axis, positionTable(b, coverAdaptively(*this, axis)));
    x = b.squeeze(b.reduce(Reduction::Max, windows, 3 + axis), 3 + axis);
  }
  return x;
}

Value AdaptiveMaxPool2dIndicesOp::decompose(TensorBuilder &b) {
  return maxPositions(b, getInput(), coverAdaptively(*this, 0), coverAdaptively(*this, 1));
}

void addPoolOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/PoolOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/PoolOps.cpp.inc"
