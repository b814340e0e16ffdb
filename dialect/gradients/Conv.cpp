#include "dialect/Builder.h"
#include "dialect/ConvOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// A part's gradient should stay in the second-level cache while all the taps pass over it.
constexpr int64_t elementsPerPart = 1 << 17;
/// The same for both maps of a band.
constexpr int64_t elementsPerBand = 5 << 14;

/// `op` is a convolution, or a transposed one with its two sides swapped.
template <typename Op>
Value weightGradient(TensorBuilder &b, Op op, Value input, Value gradient, Dims padding) {
  int64_t images = shapeOf(input)[0], parts = 1;
  for (int64_t more = 2; more <= images && countOf(gradient) > parts * elementsPerPart; ++more)
    if (images % more == 0 && more * countOf(op.getWeight()) <= 2 * countOf(gradient))
      parts = more;
  // A large image is cut into bands of rows, as long as their sums stay a small share of the work.
  int64_t rows = shapeOf(gradient)[2], elements = countOf(input) + countOf(gradient);
  for (int64_t bands = 2; parts >= images && bands <= rows && elements > parts * elementsPerBand;
       ++bands)
    if (rows % bands == 0 && 4 * images * bands * countOf(op.getWeight()) <= countOf(gradient))
      parts = images * bands;
  Value sums =
      b.create<CorrelateOp>(input, gradient, shapeOf(op.getWeight()).take_back(2), op.getStride(),
                            padding, op.getDilation(), op.getGroups(), parts);
  return b.sumTo(sums, shapeOf(op.getWeight()));
}

Value biasGradient(TensorBuilder &b, Value g) {
  return b.reshape(b.sumTo(g, {shapeOf(g)[1], 1, 1}), shapeOf(g)[1]);
}

} // namespace

Value Conv2dOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  auto inOrder = [&](Value w) { return getMirrored() ? b.flip(b.flip(w, 2), 3) : w; };
  if (operand == 2)
    return biasGradient(b, g);
  if (operand == 1)
    return inOrder(weightGradient(b, *this, getInput(), g, getPadding()));
  Shape cut{getPadding()[0], getPadding()[1], getWindow(0).fixed().excess(),
            getWindow(1).fixed().excess()};
  return b.create<ConvTranspose2dOp>(g, inOrder(getWeight()), Value(), getStride(), cut,
                                     getDilation(), getGroups());
}

Value ConvTranspose2dOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (operand == 2)
    return biasGradient(b, g);
  // What a negative padding added holds only the bias.
  Shape padding(getPadding());
  for (int axis : {0, 1}) {
    int64_t before = std::min<int64_t>(padding[axis], 0);
    int64_t after = std::min<int64_t>(padding[2 + axis], 0);
    int64_t size = shapeOf(g)[2 + axis] + before + after;
    if (size <= 0)
      return nullptr;
    g = b.slice(g, 2 + axis, -before, size);
    padding[axis] -= before;
    padding[2 + axis] -= after;
  }
  if (operand == 1)
    return weightGradient(b, *this, g, getInput(), padding);
  return b.conv2d(g, getWeight(), nullptr, getStride(), padding, getDilation(), getGroups());
}

} // namespace tcc
