#include "compiler/import/aten/Complex.h"
#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Scatter.h"
#include "compiler/import/compose/Statistics.h"
#include "runtime/support/Text.h"

using llvm::StringRef;
using tcc::compose::Complex;

namespace tcc::aten {
namespace {

/// As ATen numbers them.
enum class Scaling { None, ByRoot, ByLength };

struct Transform {
  bool inverse;
  /// Whether the signal is real, so that the last dimension of its spectrum is only the lower half.
  bool isReal;
};

Complex scaled(GraphBuilder &g, Complex x, Scaling scaling, Extent length) {
  Expr divisor = Expr(g, x.real).like(length);
  divisor = scaling == Scaling::ByRoot ? divisor.apply<SqrtOp>() : divisor;
  return scaling == Scaling::None ? x : x.map([&](Value part) { return g.div(part, divisor); });
}

/// A length of -1 is that of the signal.
Object transform(const Call &c, Transform kind, Shape dims, Sizes lengths, Scaling scaling) {
  GraphBuilder &g = c.g;
  Complex x = partsOf(g, c["self"]);
  require(rankOf(x.real) > 0 && !dims.empty() && dims.size() == lengths.size(),
          "the lengths do not fit the dimensions");
  require(kind.inverse || !kind.isReal || !x.imaginary, "the signal must be real");
  wrapDims(dims, rankOf(x.real));
  for (auto [dim, length] : llvm::zip(dims, lengths)) {
    Extent extent = extentOf(x.real, dim = wrapDim(dim, rankOf(x.real)));
    if (length == -1)
      length = kind.isReal && kind.inverse && &dim == &dims.back() ? 2 * (extent - 1) : extent;
  }
  if (kind.isReal && !kind.inverse)
    x = compose::fourier(g, x, dims.back(), lengths.back(), floorDiv(lengths.back(), 2) + 1, false);
  for (auto [dim, length] : llvm::zip(Dims(dims).drop_back(kind.isReal), lengths))
    x = compose::fourier(g, x, dim, length, length, kind.inverse);
  if (kind.isReal && kind.inverse)
    x = {compose::realFromSpectrum(g, x, dims.back(), lengths.back())};
  x = scaled(g, x, scaling, lengths.count());
  return x.imaginary ? objectOf(g, x) : Tensor(g, x.real);
}

Object byName(const Call &c, Transform kind) {
  StringRef norm = c.has("norm") ? c.string("norm") : StringRef("backward");
  require(norm == "backward" || norm == "forward" || norm == "ortho",
          "there is no normalization " + quote(norm));
  int64_t rank = rankOf(partsOf(c.g, c["self"]).real);
  Sizes lengths = c.sizes(c.has("n") ? "n" : "s");
  Shape dims = c.has("dim")
                   ? c.ints("dim")
                   : compose::dimsFrom(lengths.empty() ? 0 : rank - std::ssize(lengths), rank);
  Scaling scaling = norm == "ortho"                        ? Scaling::ByRoot
                    : (norm == "backward") == kind.inverse ? Scaling::ByLength
                                                           : Scaling::None;
  return transform(c, kind, dims, lengths.empty() ? Sizes::repeat(dims.size(), -1) : lengths,
                   scaling);
}

Object decomposed(const Call &c, Transform kind) {
  Shape dims = c.ints("dim");
  Sizes lengths = Sizes::repeat(dims.size(), -1);
  if (c.has("last_dim_size") && !dims.empty())
    lengths.back() = c.extent("last_dim_size");
  return transform(c, kind, dims, lengths,
                   static_cast<Scaling>(std::clamp<int64_t>(c.integer("normalization"), 0, 2)));
}

struct Framing {
  Extent length, hop;
  /// In the middle of a frame.
  Value window;
  Scaling scaling;

  Framing(const Call &c, DType dtype)
      : length(c.extent("n_fft")),
        hop(c.has("hop_length") ? c.extent("hop_length") : floorDiv(length, 4)),
        scaling(c.flag("normalized") ? Scaling::ByRoot : Scaling::None) {
    Extent width = c.has("win_length") ? c.extent("win_length") : length,
           low = floorDiv(length - width, 2);
    window = c.has("window") ? c.valueAs("window", dtype) : c.g.full(width, dtype, 1);
    require(assumeAtMost(width, length) && assumeEqual(sizesOf(window), Sizes(width)),
            "the window does not fit win_length and n_fft");
    window = c.g.pad(window, c.g.scalar(window, 0), low, length - width - low);
  }
};

Object stft(const Call &c) {
  GraphBuilder &g = c.g;
  Complex x = partsOf(g, c["self"]);
  int64_t last = rankOf(x.real) - 1;
  require(last == 0 || last == 1, "the signal must have one or two dimensions");
  Framing framing(c, dtypeOf(x.real));
  bool isHalf = c.has("onesided") ? c.flag("onesided") : !x.imaginary;
  bool isComplex = c.has("return_complex") ? c.flag("return_complex") : bool(x.imaginary);
  x = x.map([&](Value part) {
    return g.mul(compose::framesOf(g, part, last, framing.length, framing.hop), framing.window);
  });
  x = compose::fourier(g, x, last + 1, framing.length,
                       isHalf ? floorDiv(framing.length, 2) + 1 : framing.length, false);
  Object y = objectOf(g, scaled(g, x, framing.scaling, framing.length).map([&](Value part) {
    return g.swapDims(part, last, last + 1);
  }));
  return isComplex ? y : c.invoke("view_as_real", {y});
}

Value istft(const Call &c) {
  GraphBuilder &g = c.g;
  Complex x = partsOf(g, c["self"].asComplex());
  int64_t last = rankOf(x.real) - 1;
  require((last == 1 || last == 2) && !c.flag("return_complex"),
          "the spectrum must have two or three dimensions, and give a real signal");
  Framing framing(c, dtypeOf(x.real));
  x = x.map([&](Value part) { return g.swapDims(part, last - 1, last); });
  x = scaled(g, {compose::realFromSpectrum(g, x, last, framing.length)},
             framing.scaling == Scaling::None ? Scaling::ByLength : framing.scaling,
             framing.length);

  Extent frames = extentOf(x.real, last - 1), all = framing.length + framing.hop * (frames - 1);
  Value places = Expr(g, g.iota(frames, 0, 2)) * framing.hop + g.iota(framing.length, 1, 2);
  Extent start = c.flag("center") ? floorDiv(framing.length, 2) : 0;
  Extent wanted = c.has("length") ? c.extent("length") : all - 2 * start,
         kept = smaller(wanted, all - start);
  auto overlap = [&](Value pieces) {
    Sizes rows = sizesOf(pieces).dropBack(2), shape = rows.followedBy(frames * framing.length);
    Value sums = compose::scatterElements(g, g.full(rows.followedBy(all), dtypeOf(pieces), 0),
                                          std::ssize(rows),
                                          g.broadcast(g.reshape(places, shape.back()), shape),
                                          g.reshape(pieces, shape), Reduction::Sum);
    return Expr(g, g.slice(sums, std::ssize(rows), start, kept));
  };
  Expr envelope = overlap(g.broadcast(g.mul(framing.window, framing.window), sizesOf(places)));
  g.checkAtRunTime(envelope < 1e-11, "the windows leave a gap, so the signal cannot be restored");
  Sizes none = Sizes::repeat(last, 0);
  return g.pad(overlap(g.mul(x.real, framing.window)) / envelope, envelope.like(0), none,
               none.with(last - 1, wanted - kept));
}

Object shift(const Call &c, int64_t sign) {
  Shape dims = c.has("dim") ? c.ints("dim") : identityPermutation(c.self().rank());
  Sizes amounts;
  for (int64_t dim : dims)
    amounts.push_back(floorDiv(c.self().sizes()[wrapDim(dim, c.self().rank())], 2) * sign);
  return c.invoke("roll", {c["self"], objectOf(c.g, amounts), Object::ofInts(dims)});
}

Object frequencies(const Call &c, bool isHalf) {
  Extent length = c.extent("n");
  Expr steps(c.g, c.g.iota(isHalf ? floorDiv(length, 2) + 1 : length));
  steps = isHalf ? steps : (steps * 2 < length).select(steps, steps - length);
  return c.result(steps.cast(DType::F64) / length / c.real("d"), c.dtypeOr(DType::F32));
}

} // namespace

void addFourierOps(Table &table) {
  table.startFamily("Fourier transforms");
  auto add = [&](const std::string &signature, const Table::Handler &handler) {
    table.add(signature, handler);
    table.addComplex(signature, handler);
  };
  for (StringRef name : {"fft", "ifft", "rfft", "irfft"}) {
    auto handler = [kind = Transform{name.starts_with("i"), name.contains('r')}](const Call &c) {
      return byName(c, kind);
    };
    add("fft_" + name.str() + "(self, n=None, dim=-1, norm=None)", handler);
    add("fft_" + name.str() + "n(self, s=None, dim=None, norm=None)", handler);
    add("fft_" + name.str() + "2(self, s=None, dim=None, norm=None)", [name](const Call &c) {
      return c.invoke(
          "fft_" + name.str() + "n",
          {c["self"], c["s"], c.has("dim") ? c["dim"] : Object::ofInts({-2, -1}), c["norm"]});
    });
  }
  add("_fft_r2c(self, dim, normalization, onesided)",
      [](const Call &c) { return decomposed(c, {false, c.flag("onesided")}); });
  add("_fft_c2c(self, dim, normalization, forward)",
      [](const Call &c) { return decomposed(c, {!c.flag("forward"), false}); });
  add("_fft_c2r(self, dim, normalization, last_dim_size)",
      [](const Call &c) { return decomposed(c, {true, true}); });
  const std::string frames = "(self, n_fft, hop_length=None, win_length=None, window=None, ";
  add("stft" + frames +
          "normalized=False, onesided=None, return_complex=None, align_to_window=None)",
      stft);
  add("istft" + frames +
          "center=True, normalized=False, onesided=None, length=None, return_complex=False)",
      istft);
  table.add("fft_fftshift(self, dim=None)", [](const Call &c) { return shift(c, 1); });
  table.add("fft_ifftshift(self, dim=None)", [](const Call &c) { return shift(c, -1); });
  table.add("fft_fftfreq(n, d=1.0, dtype=None)",
            [](const Call &c) { return frequencies(c, /*isHalf=*/false); });
  table.add("fft_rfftfreq(n, d=1.0, dtype=None)",
            [](const Call &c) { return frequencies(c, /*isHalf=*/true); });
}

} // namespace tcc::aten
