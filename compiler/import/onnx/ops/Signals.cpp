#include "compiler/import/compose/Fourier.h"
#include "compiler/import/onnx/DataAxes.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/TensorLoader.h"

#include <numbers>

namespace tcc::onnx {
namespace {

using compose::Complex;

/// The last dimension of `x` holds a real part, and perhaps an imaginary one.
Complex unpack(GraphBuilder &g, Value x) {
  int64_t last = rankOf(x) - 1, parts = extentOf(x, last).fixed();
  require(parts == 1 || parts == 2, "the signal's last extent must be 1 or 2");
  auto part = [&](int64_t i) { return g.squeeze(g.slice(x, last, i, 1), last); };
  return {part(0), parts == 2 ? part(1) : Value()};
}

Value pack(GraphBuilder &g, Complex x) {
  int64_t last = rankOf(x.real);
  Value real = g.unsqueeze(x.real, last);
  return x.imaginary ? g.concat({real, g.unsqueeze(x.imaginary, last)}, last) : real;
}

/// The discrete Fourier transform of length `length` along `dim`. One-sided, its spectrum is only
/// the lower half, and its signal is real.
Value transform(GraphBuilder &g, Value x, int64_t dim, Extent length, bool inverse, bool oneSided) {
  Complex y = inverse && oneSided
                  ? Complex{compose::realFromSpectrum(g, unpack(g, x), dim, length)}
                  : compose::fourier(g, unpack(g, x), dim, length,
                                     oneSided ? floorDiv(length, 2) + 1 : length, inverse);
  return inverse ? Expr(g, pack(g, y)) / length : pack(g, y);
}

Value dft(Node &node) {
  Value x = node.floatExpr(0);
  int64_t rank = rankOf(node.inputOfRank(0, 2));
  int64_t axis = node.opset < 20 ? node.integer("axis", 1)
                 : node.has(2)   ? node.knownInt(2, "the axis")
                                 : -2;
  int64_t dim = wrapAxis(axis, rank);
  Extent extent = extentOf(x, dim);
  require(dim < rank - 1, "the last axis holds the parts of a number, and cannot be transformed");
  bool inverse = node.flag("inverse"), oneSided = node.flag("onesided");
  Extent length = node.has(1)           ? node.extent(1, "the length")
                  : inverse && oneSided ? 2 * (extent - 1)
                                        : extent;
  return transform(node.g, x, dim, length, inverse, oneSided);
}

Value stft(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.floatExpr(0);
  // PyTorch's exporters leave out the last dimension of a real signal.
  if (rankOf(node.inputOfRank(0, 2, 3)) == 2)
    x = g.unsqueeze(x, 2);
  Value window = node.has(2) ? node.inputOfRank(2, 1, 1) : Value();
  Extent samples = extentOf(x, 1);
  auto given = [&](size_t i, Extent typical) {
    return g.measure(g.reshape(node.input(i), {}), maxElements, typical);
  };
  Extent length = node.has(3) ? given(3, window ? extentOf(window, 0) : ceilDiv(samples, 8))
                  : window    ? extentOf(window, 0)
                              : samples;
  Value frames = compose::framesOf(g, x, 1, length, given(1, ceilDiv(length, 2)));
  if (window)
    frames = g.mul(frames, g.unsqueeze(window, 1));
  return transform(g, frames, 2, length, /*inverse=*/false, node.flag("onesided", true));
}

/// A sum of cosines of rising frequency, with the given weights.
Value cosineWindow(Node &node, llvm::ArrayRef<double> weights) {
  GraphBuilder &g = node.g;
  Extent size = node.extent(0, "the size");
  checkShape(size);
  Extent period = node.flag("periodic", true) ? size : size - 1;
  Expr angle = Expr(g, g.iota(size)).cast(DType::F64) * (2 * std::numbers::pi) / period;
  Expr sum = angle.like(0);
  for (auto [frequency, weight] : llvm::enumerate(weights))
    sum = sum + (angle * frequency).apply<CosOp>() * weight;
  node.setOutput(0, {sum.cast(decodeType(node.integer("output_datatype", 1)))});
  return {};
}

} // namespace

void addSignalOps(OpTable &ops) {
  ops.add("DFT", withAxesFromData(2, dft));
  ops.add("STFT", stft);
  ops.add("HannWindow", [](Node &node) { return cosineWindow(node, {0.5, -0.5}); });
  ops.add("BlackmanWindow", [](Node &node) { return cosineWindow(node, {0.42, -0.5, 0.08}); });
  ops.add("HammingWindow", [](Node &node) { return cosineWindow(node, {25.0 / 46, -21.0 / 46}); });
  ops.add("HammingWindow", 29, [](Node &node) {
    return cosineWindow(node, {node.real("alpha", 0.54F), -node.real("beta", 0.46F)});
  });
}

} // namespace tcc::onnx
