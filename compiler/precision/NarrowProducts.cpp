#include "compiler/precision/NarrowProducts.h"

#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"

#include <numeric>

using namespace mlir;

namespace tcc {
namespace {

bool allZero(Dims values) {
  return llvm::all_of(values, [](int64_t x) { return x == 0; });
}

Value padWith(TensorBuilder &b, Value x, int64_t value, Dims low, Dims high) {
  return allZero(low) && allZero(high) ? x : b.pad(x, b.scalar(x, value), low, high);
}

} // namespace

bool mayOverflow(Operation *product) { return countSteps(product) > INT32_MAX / (255 * 128); }

bool suitsZeroPoint(Operation *product, int64_t zeroPoint) {
  return zeroPoint == 0 || !isChannelwise(product) || allZero(cast<Conv2dOp>(product).getPadding());
}

IntegerFilters::IntegerFilters(TensorBuilder &b, Operation *product, const HostTensor &values,
                               std::vector<double> scales)
    : scales(std::move(scales)) {
  int64_t count = std::ssize(this->scales), length = values.count() / count;
  for (int64_t filter = 0; filter < count; ++filter) {
    const int8_t *first = values.elements<int8_t>() + filter * length;
    sums.push_back(std::accumulate(first, first + length, int64_t{0}));
  }
  Dims shape = shapeOf(product->getOperand(1));
  constant =
      channelDimsOf(product).filters == 0
          ? b.constant(shape, DType::I8, values.data)
          : b.reshape(b.swapDims(b.constant({count, length}, DType::I8, values.data), 0, 1), shape);
}

Value multiplyBytes(TensorBuilder &b, Operation *product, Value input, int64_t zeroPoint,
                    double step, const IntegerFilters &filters, ArrayRef<double> shifts) {
  std::vector<double> factors, addends;
  for (auto [filter, scale, sum] : llvm::enumerate(filters.scales, filters.sums)) {
    factors.push_back(scale * step);
    addends.push_back((shifts.empty() ? 0 : shifts[filter]) - factors.back() * zeroPoint * sum);
  }
  Value sums = b.cast(multiplyNarrow(b, product, input, filters.constant, zeroPoint), DType::F32);
  int64_t rank = rankOf(sums), dim = channelDimsOf(product).result;
  Value scaled = b.mul(sums, channelConstant(b, factors, dim, rank));
  return b.add(scaled, channelConstant(b, addends, dim, rank));
}

Value multiplyNarrow(TensorBuilder &b, Operation *product, Value input, Value weights,
                     int64_t zeroPoint) {
  auto conv = dyn_cast<Conv2dOp>(product);
  int64_t dim = channelDimsOf(product).input, channels = extentOf(input, dim).fixed();
  int64_t word = conv && conv.getGroups() > 1 ? 1 : 4 / elementSize(dtypeOf(input));
  Shape low(rankOf(input), 0), high = low, extra(rankOf(weights), 0);
  high[dim] = extra[channelDimsOf(product).summed] = roundUp(channels, word) - channels;
  weights = padWith(b, weights, 0, Shape(extra.size(), 0), extra);
  if (!conv)
    return b.matmul(padWith(b, input, 0, low, high), weights);

  // Tiles skip padding, which is right only if zero stands for zero.
  Shape padding(conv.getPadding());
  if (zeroPoint != 0)
    for (int axis : {0, 1}) {
      low[2 + axis] = std::exchange(padding[axis], 0);
      high[2 + axis] = std::exchange(padding[2 + axis], 0);
    }
  return withPadding(b, product, {padWith(b, input, zeroPoint, low, high), weights}, padding);
}

Value channelConstant(TensorBuilder &b, ArrayRef<double> values, int64_t dim, int64_t rank) {
  if (llvm::all_equal(values))
    return b.full({}, DType::F32, values.front());
  Shape shape(rank, 1);
  shape[dim] = std::ssize(values);
  return b.realConstant(shape, DType::F32, values);
}

} // namespace tcc
