#include "compiler/lowering/anchors/QuantizeBlocks.h"

#include "dialect/PackedOps.h"

using namespace mlir;

namespace tcc {
namespace {

using Scalars = LinalgBuilder::Scalars;
constexpr int64_t bytesPerWord = InputBlock::channels / InputBlock::words;
/// Rounding can add two to the sum of four bytes.
constexpr double largestSum = 126;
/// Adding this rounds a small number to an integer, which is then in the low bits.
constexpr double rounder = 0x1.8p23;

/// The sum of the positive numbers or of the negative ones, whichever is farther from zero. It
/// comes as its bits, which order as it does, with a NaN above all.
Scalar reachOf(ArrayRef<Scalar> x) {
  auto magnitude = [](Scalar y) { return (y.reinterpret() & INT32_MAX).reinterpret(); };
  Scalar twice = magnitude((x[0] + x[1]) + (x[2] + x[3]));
  for (Scalar term : x)
    twice = twice + magnitude(term);
  return magnitude(twice * 0.5).reinterpret();
}

/// The vectors run along the words of a block, so no lane moves.
void quantizeRow(LinalgBuilder &b, const View &row, const View &result, int64_t zeroPoint) {
  int64_t blocks = row.shape().front().fixed() / InputBlock::channels;
  View input = row.reshaped({blocks, bytesPerWord, InputBlock::words});
  View output = result.reshaped({blocks, InputBlock::length});
  auto slot = [&](int64_t index) { return output.sliced(1, index, 1).reshaped(blocks); };
  auto overWords = [&](Reduction kind, ArrayRef<View> views, auto step) {
    ReductionSpec reduction{kind, DType::I32, views.front().shape().back(), {}, step};
    for (const View &view : views)
      reduction.inputs.push_back({b.memref(view)});
    return reduction;
  };
  SmallVector<View> bytes;
  for (int64_t byte = 0; byte < bytesPerWord; ++byte)
    bytes.push_back(input.sliced(1, byte, 1).reshaped({blocks, InputBlock::words}));

  View reaches = b.scratch(OpenLayout::rowMajor(blocks), b.builder.getI32Type());
  View factors = b.scratch(OpenLayout::rowMajor(blocks), row.elementType());
  constexpr int64_t half = InputBlock::words / 2;
  SmallVector<View> groups;
  for (const View &byte : bytes)
    groups.append({byte.sliced(1, 0, half), byte.sliced(1, half, half)});
  b.reduce(overWords(Reduction::Max, groups,
                     [](Scalar reach, ArrayRef<Scalar> x) {
                       return maximum(reach,
                                      maximum(reachOf(x.take_front(4)), reachOf(x.take_back(4))));
                     }),
           reaches);
  b.map(reaches, {factors, slot(InputBlock::scale)}, [](ArrayRef<Scalar> x) {
    Scalar reach = x[0].reinterpret();
    reach = maximum(reach, reach.constant(0x1p-100));
    return Scalars{largestSum / reach, (reach * (1 / largestSum)).reinterpret()};
  });

  View sums = b.scratch(OpenLayout::rowMajor({blocks, InputBlock::words}), b.builder.getI32Type());
  bytes.push_back(factors.reshaped({blocks, 1}));
  b.map(bytes, {output.sliced(1, 0, InputBlock::words), sums}, [](ArrayRef<Scalar> x) {
    std::optional<Scalar> word, sum;
    for (auto [byte, value] : llvm::enumerate(x.drop_back())) {
      Scalar bits = multiplyAdd(value, x.back(), value.constant(rounder)).reinterpret();
      Scalar placed = (bits & 0xff) << static_cast<double>(8 * byte);
      word = word ? *word | placed : placed;
      sum = sum ? *sum + bits : bits;
    }
    // The rounder's bits have gathered above those of the sum.
    return Scalars{*word, (*sum << 16) >> 16};
  });
  b.reduce(
      overWords(Reduction::Sum, sums, [](Scalar sum, ArrayRef<Scalar> x) { return sum + x[0]; }),
      {}, slot(InputBlock::sum),
      [&](ArrayRef<Scalar> x) { return Scalars{x[0] * x[0].integer(-zeroPoint)}; });
}

} // namespace

void lowerQuantizeBlocks(LinalgBuilder &b, BoundRegion &region) {
  auto op = region.anchor<QuantizeBlocksOp>();
  const View &input = region.viewOf(op.getInput());
  b.forAllPositions(input.shape().dropBack(), input.shape().back().fixed(),
                    [&](ArrayRef<Scalar> row) {
                      quantizeRow(b, b.at(input, row), b.at(region.result, row), op.getZeroPoint());
                    });
}

} // namespace tcc
