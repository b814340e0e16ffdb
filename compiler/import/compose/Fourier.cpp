// Short transforms are matrix products, and long ones are made of short ones, in n log n steps.

#include "compiler/import/compose/Fourier.h"

#include "compiler/import/compose/Control.h"
#include "dialect/LinearOps.h"

#include <numbers>

namespace tcc::compose {
namespace {

using mlir::Value;

/// Up to here, one product is faster than two smaller ones and the moves between them.
constexpr int64_t longestDirect = 512;
constexpr int64_t largestRadix = 32;
/// Keeps the square of a position within 63 bits.
constexpr int64_t longestTransform = int64_t{1} << 30;

/// Works along the last dimension.
class Transformer {
public:
  Transformer(GraphBuilder &g, DType dtype) : g(g), dtype(dtype) {}

  Complex transform(Complex x, Extent length, Extent count, int sign, bool isPart = false) {
    if (!length.isFixed())
      return byConvolution(resized(x, length), count, sign);
    int64_t all = length.fixed(),
            radix = std::min(largestRadix, static_cast<int64_t>(std::sqrt(all)));
    while (all % radix != 0)
      --radix;
    if (all <= (isPart && radix > 1 ? 2 * largestRadix : longestDirect))
      return direct(resized(x, widthOf(x).isFixed() ? smaller(widthOf(x), all) : all), all, count,
                    sign);
    return radix == 1 ? byConvolution(resized(x, all), count, sign)
                      : resized(split(resized(x, all), radix, sign), count);
  }

private:
  static Extent widthOf(Complex x) { return sizesOf(x.real).back(); }

  Complex resized(Complex x, Extent width) {
    int64_t rank = rankOf(x.real);
    Sizes none = Sizes::repeat(rank, 0);
    return x.map([&](Value part) {
      return alwaysAtMost(width, widthOf(x))
                 ? g.slice(part, rank - 1, 0, width)
                 : g.pad(part, g.scalar(part, 0), none, none.with(rank - 1, width - widthOf(x)));
    });
  }

  /// exp(sign * 2 pi i * turns / period).
  Complex rotation(Value turns, Extent period, int sign) {
    Expr angle = Expr(g, turns).apply<RemOp>(period).cast(DType::F64) *
                 (sign * 2 * std::numbers::pi) / period;
    return {angle.apply<CosOp>().cast(dtype), angle.apply<SinOp>().cast(dtype)};
  }

  Value products(Extent rows, Extent columns) {
    return g.mul(g.iota(rows, 0, 2), g.iota(columns, 1, 2));
  }

  Complex direct(Complex x, int64_t length, Extent count, int sign) {
    Complex basis = rotation(products(count, widthOf(x)), length, sign);
    // A real signal has no phase at zero or at the middle, and the sine of pi must not give it one.
    Expr isOnAxis = (Expr(g, products(count, widthOf(x))) * 2).apply<RemOp>(length).equals(0);
    basis.imaginary = isOnAxis.select(0, basis.imaginary);
    auto times = [&](Value part) {
      return basis.map([&](Value matrix) { return g.create<LinearOp>(part, matrix, Value()); });
    };
    Complex y = times(x.real);
    if (!x.imaginary)
      return y;
    Complex other = times(x.imaginary);
    return {g.sub(y.real, other.imaginary), g.add(y.imaginary, other.real)};
  }

  /// A step of Cooley and Tukey's algorithm.
  Complex split(Complex x, int64_t radix, int sign) {
    Sizes shape = sizesOf(x.real);
    int64_t length = shape.back().fixed(), rest = length / radix, last = std::ssize(shape);
    auto swapped = [&](Value part) { return g.swapDims(part, last - 1, last); };
    x = x.map([&](Value part) {
      return swapped(g.reshape(part, shape.dropBack().followedBy({radix, rest})));
    });
    x = multiply(g, direct(x, radix, radix, sign), rotation(products(rest, radix), length, sign));
    return transform(x.map(swapped), rest, rest, sign, /*isPart=*/true).map([&](Value part) {
      return g.reshape(swapped(part), shape);
    });
  }

  /// Stockham's algorithm, as a loop, for a power of two that is known only at run time.
  Complex byHalves(Complex x, int sign) {
    Extent length = widthOf(x);
    int64_t last = rankOf(x.real) - 1;
    Expr place(g, g.iota(length));
    Complex roots = rotation(place, larger(length, 1), sign);
    auto stage = [&](Expr, const Values &carried) {
      Expr done(g, carried[2]), pair = done * 2;
      Expr even = place / pair * done + place.apply<RemOp>(done), half = done.like(length) / 2;
      auto at = [&](Complex y, int64_t dim, Value places) {
        return y.map([&](Value part) { return g.take(part, dim, places); });
      };
      Complex y{carried[0], carried[1]}, first = at(y, last, even);
      Complex second = multiply(g, at(y, last, even + half),
                                at(roots, 0, place.apply<RemOp>(pair) * (half / done)));
      return LoopState{
          pair < length,
          {g.add(first.real, second.real), g.add(first.imaginary, second.imaginary), pair}};
    };
    Expr one = place.like(1);
    Values y = repeat(g, {}, {one < length, {x.real, x.imaginary, one}}, stage, /*isCounted=*/true)
                   .carried;
    return {y[0], y[1]};
  }

  Extent powerOfTwoFrom(Extent least) {
    Extent typical = static_cast<int64_t>(llvm::PowerOf2Ceil(least.typical()));
    if (least.isFixed())
      return typical;
    Expr powers = shiftLeft(Expr(g, g.extent(1)), Expr(g, g.iota(33)));
    return g.measure(g.reduce(Reduction::Min, (powers < least).select(maxElements, powers), 0),
                     2 * least, typical);
  }

  /// Bluestein's algorithm, which turns any length into a convolution of a power of two.
  Complex byConvolution(Complex x, Extent count, int sign) {
    Extent length = widthOf(x), room = powerOfTwoFrom(2 * length);
    auto full = [&](Complex y, int way) {
      return room.isFixed() ? transform(y, room, room, way) : byHalves(y, way);
    };
    auto chirp = [&](Expr place, int way) { return rotation(place * place, 2 * length, way); };
    Expr place(g, g.iota(room));
    Complex filter = full(chirp(place.apply<MinimumOp>(place.like(room) - place), -sign), -1);
    Complex spectrum = full(resized(multiply(g, x, chirp({g, g.iota(length)}, sign)), room), -1);
    Complex y = full(
        multiply(g, spectrum, filter.map([&](Value part) { return Expr(g, part) / room; })), 1);
    return multiply(g, resized(y, count), chirp({g, g.iota(count)}, sign));
  }

  GraphBuilder &g;
  DType dtype;
};

} // namespace

Complex multiply(GraphBuilder &g, Complex a, Complex b) {
  if (!a.imaginary)
    return b.map([&](Value part) { return g.mul(a.real, part); });
  if (!b.imaginary)
    return multiply(g, b, a);
  return {g.sub(g.mul(a.real, b.real), g.mul(a.imaginary, b.imaginary)),
          g.add(g.mul(a.real, b.imaginary), g.mul(a.imaginary, b.real))};
}

Complex fourier(GraphBuilder &g, Complex x, int64_t dim, Extent length, Extent count,
                bool inverse) {
  require(assumeAtMost(1, length) && assumeAtMost(length, longestTransform),
          "the length of the transform must be from 1 to " + llvm::Twine(longestTransform));
  auto swapped = [&, last = rankOf(x.real) - 1](Value part) { return g.swapDims(part, dim, last); };
  return Transformer(g, dtypeOf(x.real))
      .transform(x.map(swapped), length, count, inverse ? 1 : -1)
      .map(swapped);
}

Value realFromSpectrum(GraphBuilder &g, Complex x, int64_t dim, Extent length) {
  Extent given = smaller(extentOf(x.real, dim), floorDiv(length, 2) + 1);
  // Each frequency but the first and the middle one also stands for its mirror image.
  Expr frequency(g, g.iota(given, dim, rankOf(x.real)));
  Value weight =
      (frequency.equals(0) | (frequency * 2).equals(length)).select(g.scalar(x.real, 1), 2);
  x = x.map([&](Value part) { return g.mul(g.slice(part, dim, 0, given), weight); });
  return fourier(g, x, dim, length, length, /*inverse=*/true).real;
}

Value framesOf(GraphBuilder &g, Value x, int64_t dim, Extent length, Extent hop) {
  Extent samples = extentOf(x, dim);
  require(assumeAtMost(1, hop) && assumeAtMost(1, length) && assumeAtMost(length, samples),
          "the frames do not fit the signal");
  Expr starts =
      Expr(g, g.iota(floorDiv(samples - length, hop) + 1, 0, 2)) * smaller(hop, maxElements);
  return g.take(x, dim, starts + g.iota(length, 1, 2));
}

} // namespace tcc::compose
