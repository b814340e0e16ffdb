#include "dialect/Builder.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/PoolOps.h"

using namespace mlir;

namespace tcc {
namespace {

using Windows = std::array<FixedWindow, 2>;

bool areTiles(const Windows &windows) {
  return llvm::all_of(windows, [](const FixedWindow &w) {
    return w.padBefore == 0 && w.overhang() == 0 && w.span() == w.kernel &&
           (w.stride == w.kernel || w.output() == 1);
  });
}

Value padAlong(TensorBuilder &b, Value x, int64_t dim, int64_t low, int64_t high, double value) {
  Shape lows(rankOf(x), 0), highs = lows;
  lows[dim] = low;
  highs[dim] = high;
  return b.pad(x, b.scalar(x, value), lows, highs);
}

/// Windows that tile the map, as [image, channel, row, row tap, column, column tap].
class Tiles {
public:
  Tiles(TensorBuilder &b, Value input, const Windows &w)
      : b(b), input(input), shape{shapeOf(input)[0], shapeOf(input)[1], w[0].output(),
                                  w[0].kernel,       w[1].output(),     w[1].kernel} {}

  Value ofInput() {
    Value rows = b.slice(input, 2, 0, shape[2] * shape[3]);
    return b.reshape(b.slice(rows, 3, 0, shape[4] * shape[5]), shape);
  }
  Value ofResult(Value y) { return b.unsqueeze(b.unsqueeze(y, 4), 3); }
  Value tapNumbers() {
    Value numbers = b.reshape(b.iota(shape[3] * shape[5]), {shape[3], 1, shape[5]});
    return b.cast(numbers, DType::I32);
  }
  Value toInput(Value tiles) {
    Shape map{shape[0], shape[1], shape[2] * shape[3], shape[4] * shape[5]};
    return b.pad(b.reshape(b.broadcast(tiles, shape), map), b.scalar(tiles, 0), {0, 0, 0, 0},
                 {0, 0, shapeOf(input)[2] - map[2], shapeOf(input)[3] - map[3]});
  }

private:
  TensorBuilder &b;
  Value input;
  Shape shape;
};

Value holdsMaximum(TensorBuilder &b, Value x, Value maximum) {
  return b.create<OrOp>(b.compare(Comparison::Eq, x, maximum), b.isNan(x));
}

/// The number of the first tap along `dim` at which each window of `x` has its maximum `y`.
Value winningTaps(TensorBuilder &b, Value x, Value y, int64_t dim, const FixedWindow &w) {
  x = padAlong(b, x, dim, w.padBefore, w.overhang(), -INFINITY);
  Value winner = b.scalar(x, w.kernel - 1);
  for (int64_t tap = w.kernel - 2; tap >= 0; --tap) {
    Value candidates = b.slice(x, dim, tap * w.dilation, w.output(), w.stride);
    winner = b.where(holdsMaximum(b, candidates, y), b.scalar(x, tap), winner);
  }
  return b.broadcast(winner, shapeOf(y));
}

/// Gives each window's gradient to its winning tap. The inputs of one phase of the stride collect
/// from the same taps, so each phase is a sum of shifted maps.
Value routeToTaps(TensorBuilder &b, Value g, Value winners, int64_t dim, const FixedWindow &w) {
  int64_t length = ceilDiv(w.input, w.stride), before = ceilDiv(w.span() - 1, w.stride);
  int64_t after = std::max<int64_t>(length + ceilDiv(w.padBefore, w.stride) - w.output(), 0);
  Shape shape(shapeOf(g));
  shape[dim] = length;
  g = padAlong(b, g, dim, before, after, 0);
  winners = padAlong(b, winners, dim, before, after, 0);
  SmallVector<Value> phases;
  for (int64_t phase = 0; phase < w.stride; ++phase) {
    Value sum;
    for (int64_t tap = 0; tap < w.kernel; ++tap) {
      int64_t shift = phase + w.padBefore - tap * w.dilation;
      if (shift % w.stride != 0)
        continue;
      auto shifted = [&](Value x) { return b.slice(x, dim, before + shift / w.stride, length); };
      Value wins = b.compare(Comparison::Eq, shifted(winners), b.scalar(g, tap));
      Value share = b.where(wins, shifted(g), b.scalar(g, 0));
      sum = sum ? b.add(sum, share) : share;
    }
    phases.push_back(b.unsqueeze(sum ? sum : b.full(shape, dtypeOf(g), 0), dim + 1));
  }
  shape[dim] *= w.stride;
  return b.slice(b.reshape(b.concat(phases, dim + 1), shape), dim, 0, w.input);
}

} // namespace

Value MaxPool2dOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Windows w{getWindow(0).fixed(), getWindow(1).fixed()};
  if (areTiles(w)) {
    Tiles tiles(b, getInput(), w);
    Value taps = tiles.tapNumbers();
    Value candidates = b.where(holdsMaximum(b, tiles.ofInput(), tiles.ofResult(*this)), taps,
                               b.scalar(taps, INFINITY));
    Value wins = b.compare(Comparison::Eq, taps, b.reduce(Reduction::Min, candidates, {3, 5}));
    return tiles.toInput(b.where(wins, tiles.ofResult(g), b.scalar(g, 0)));
  }
  // The first maximum is in the first row that holds one, so the axes can go one at a time.
  Value ofRows = b.create<MaxPool2dOp>(getInput(), Dims{1, w[1].kernel}, Dims{1, w[1].stride},
                                       Dims{0, w[1].padBefore, 0, w[1].padAfter},
                                       Dims{1, w[1].dilation}, getCeilMode());
  g = routeToTaps(b, g, winningTaps(b, ofRows, *this, 2, w[0]), 2, w[0]);
  return routeToTaps(b, g, winningTaps(b, getInput(), ofRows, 3, w[1]), 3, w[1]);
}

Value SumPool2dOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Windows w{getWindow(0).fixed(), getWindow(1).fixed()};
  if (areTiles(w)) {
    Tiles tiles(b, getInput(), w);
    return tiles.toInput(tiles.ofResult(g));
  }
  int64_t channels = shapeOf(g)[1];
  Value ones = b.full({channels, 1, w[0].kernel, w[1].kernel}, dtypeOf(g), 1);
  Shape cut{w[0].padBefore, w[1].padBefore, w[0].excess(), w[1].excess()};
  return b.create<ConvTranspose2dOp>(g, ones, Value(), getStride(), cut, getDilation(), channels);
}

} // namespace tcc
