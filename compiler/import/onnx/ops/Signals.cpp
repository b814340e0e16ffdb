#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/TensorLoader.h"
#include "dialect/LinearOps.h"

#include <numbers>

namespace tcc::onnx {
namespace {

/// A transform is a product with a matrix, whose size is the square of its length.
constexpr int64_t maxTransformLength = 8192;

/// `imaginary` is null for a real signal.
struct Complex {
  Value real, imaginary;
};

/// The last dimension of `x` holds a real part, and perhaps an imaginary one.
Complex unpack(GraphBuilder &g, Value x) {
  int64_t last = rankOf(x) - 1, parts = shapeOf(x)[last];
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
Value transform(GraphBuilder &g, Value x, int64_t dim, int64_t length, bool inverse,
                bool oneSided) {
  require(length >= 1 && length <= maxTransformLength,
          "the length of the transform must be from 1 to " + llvm::Twine(maxTransformLength));
  int64_t half = length / 2 + 1, last = rankOf(x) - 2;
  bool toReal = inverse && oneSided;
  // Beyond its end the input is zero, which adds nothing.
  int64_t rows = std::min(shapeOf(x)[dim], toReal ? half : length);
  int64_t columns = oneSided && !inverse ? half : length;
  Complex signal = unpack(g, g.swapDims(g.slice(x, dim, 0, rows), dim, last));

  Expr row(g, g.iota(rows, 0, 2));
  Expr turns = (row * g.iota(columns, 1, 2)).apply<RemOp>(length).cast(DType::F64);
  Expr angle = turns * ((inverse ? 2 : -2) * std::numbers::pi / length);
  Expr weight = angle.like(inverse ? 1.0 / length : 1.0);
  // Each frequency but the first and the middle one also stands for its mirror image.
  if (toReal)
    weight = (row.equals(0) | (row * 2).equals(length)).select(weight, weight * 2);
  Value cosine = (angle.apply<CosOp>() * weight).cast(dtypeOf(x));
  Value sine = (angle.apply<SinOp>() * weight).cast(dtypeOf(x));

  auto times = [&](Value part, Value basis) {
    return g.create<LinearOp>(part, g.swapDims(basis, 0, 1), Value());
  };
  Complex result{times(signal.real, cosine), times(signal.real, sine)};
  if (signal.imaginary)
    result = {g.sub(result.real, times(signal.imaginary, sine)),
              g.add(result.imaginary, times(signal.imaginary, cosine))};
  if (toReal)
    result.imaginary = {};
  return g.swapDims(pack(g, result), dim, last);
}

Value dft(Node &node) {
  Value x = node.floatExpr(0);
  int64_t rank = rankOf(node.inputOfRank(0, 2));
  int64_t axis = node.opset < 20 ? node.integer("axis", 1)
                 : node.has(2)   ? node.knownInt(2, "the axis")
                                 : -2;
  int64_t dim = wrapAxis(axis, rank), extent = shapeOf(x)[dim];
  require(dim < rank - 1, "the last axis holds the parts of a number, and cannot be transformed");
  bool inverse = node.flag("inverse"), oneSided = node.flag("onesided");
  int64_t length = node.has(1)           ? node.knownInt(1, "the length")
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
  int64_t samples = shapeOf(x)[1], hop = node.knownInt(1, "the step between frames");
  int64_t length = node.has(3) ? node.knownInt(3, "the length of a frame")
                   : window    ? countOf(window)
                               : samples;
  require(hop >= 1 && length >= 1 && length <= samples, "the frames do not fit the signal");

  Value starts = g.mul(g.iota((samples - length) / hop + 1, 0, 2), std::min(hop, samples));
  Value frames = g.take(x, 1, g.add(starts, g.iota(length, 1, 2)));
  if (window)
    frames = g.mul(frames, g.unsqueeze(window, 1));
  return transform(g, frames, 2, length, /*inverse=*/false, node.flag("onesided", true));
}

/// A sum of cosines of rising frequency, with the given weights.
Value cosineWindow(Node &node, llvm::ArrayRef<double> weights) {
  GraphBuilder &g = node.g;
  int64_t size = node.knownInt(0, "the size");
  checkShape(size);
  double period = node.flag("periodic", true) ? size : size - 1;
  Expr angle = Expr(g, g.iota(size)).cast(DType::F64) * (2 * std::numbers::pi / period);
  Expr sum = angle.like(0);
  for (auto [frequency, weight] : llvm::enumerate(weights))
    sum = sum + (angle * frequency).apply<CosOp>() * weight;
  node.setOutput(0, {sum.cast(decodeType(node.integer("output_datatype", 1)))});
  return {};
}

} // namespace

void addSignalOps(OpTable &ops) {
  ops.add("DFT", dft);
  ops.add("STFT", stft);
  ops.add("HannWindow", [](Node &node) { return cosineWindow(node, {0.5, -0.5}); });
  ops.add("BlackmanWindow", [](Node &node) { return cosineWindow(node, {0.42, -0.5, 0.08}); });
  ops.add("HammingWindow", [](Node &node) { return cosineWindow(node, {25.0 / 46, -21.0 / 46}); });
  ops.add("HammingWindow", 29, [](Node &node) {
    return cosineWindow(node, {node.real("alpha", 0.54F), -node.real("beta", 0.46F)});
  });
}

} // namespace tcc::onnx
