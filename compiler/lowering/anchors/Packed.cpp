#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/NarrowFactors.h"
#include "compiler/lowering/anchors/QuantizeBlocks.h"
#include "dialect/KernelOps.h"
#include "dialect/PackedOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tcc {
namespace {

using Scalars = LinalgBuilder::Scalars;

/// Turns words into weights, in a formula.
struct Decoder {
  Packing packing;
  DType scaleType;

  Decoder(Encoding encoding, ValueRange weights)
      : packing(Packing::of(encoding)), scaleType(dtypeOf(weights[weights.size() > 1])) {}

  /// `parts` are a word, and then its scale and zero point if it has those.
  Scalars decode(ArrayRef<Scalar> parts) const {
    Scalar word = parts.front();
    if (packing.fields == 1)
      return {widenHalf(word, packing.word)};
    if (!packing.isInteger())
      return {(word << 16).reinterpret(), (word & -0x10000).reinterpret()};
    Scalar scale = widenHalf(parts[1], scaleType);
    Scalar zero = parts.size() > 2 ? parts[2].zeroExtend(32) : word.integer(packing.middle());
    Scalars weights;
    for (int64_t shift = 0; shift < 32; shift += packing.bits()) {
      Scalar value = (word >> word.integer(shift)) & word.integer(2 * packing.middle() - 1);
      weights.push_back((value - zero).toFloat(32) * scale);
    }
    return weights;
  }
};

/// Each part of the weights, as [plane, panel, step, filter of the panel].
SmallVector<View> planesOf(BoundRegion &region, ValueRange weights, int64_t filters,
                           int64_t steps) {
  Sizes plane{ceilDiv(filters, Packing::panelColumns), steps, Packing::panelColumns};
  return llvm::map_to_vector(weights, [&](Value part) {
    const View &view = region.viewOf(part);
    return view.sliced(1, 0, plane.count()).reshaped(view.shape().takeFront(1).followedBy(plane));
  });
}

/// The operands of a product's steps. The first is of the input and the second of the words, which
/// is how the tiling tells the two factors.
class PackedProduct {
public:
  PackedProduct(LinalgBuilder &b, BoundRegion &region)
      : b(b), op(region.anchor<PackedMatmulOp>()), decoder(op.getEncoding(), op.getWeights()),
        packing(decoder.packing), steps(packing.countSteps(op.countSteps())), rank(rankOf(op)),
        input(region.viewOf(op.getInput())),
        parts(planesOf(region, op.getWeights(), op.getFilters(), steps)),
        reduction{.kind = Reduction::Sum,
                  .dtype = DType::F32,
                  .tile = region.op.getTileAttr(),
                  .vectorLoop = rank - 1} {}

  ReductionSpec build() {
    if (op.hasQuantizedInput())
      multiplyIntegers();
    else
      multiplyFloats();
    return reduction;
  }

private:
  AffineExpr step() { return b.loop(rank); }
  AffineExpr constant(int64_t value) { return b.builder.getAffineConstantExpr(value); }

  void addInput(const View &view, AffineExpr channel) {
    Operand &operand = reduction.inputs.emplace_back(b.memref(view));
    for (int64_t dim = 0; dim < rank - 1; ++dim)
      operand.indices.push_back(b.loop(dim));
    operand.indices.push_back(channel);
  }

  void addWeights(const View &part, AffineExpr plane) {
    reduction.inputs.push_back(
        {b.panels(part, 1, op.getFilters()), {plane, b.loop(rank - 1), step()}});
  }

  void addScalesAndZeroPoints() {
    for (const View &part : ArrayRef(parts).drop_front())
      addWeights(part, constant(0));
  }

  /// A step decodes one word. The operands are a channel, the parts, and the word's other channels.
  void multiplyFloats() {
    reduction.steps = {steps, packing.planes};
    AffineExpr plane = b.loop(rank + 1);
    if (dtypeOf(op.getInput()) == DType::BF16) {
      addInput(asWords(b, input, rank - 1, 2), step() * packing.planes + plane);
      addWeights(parts.front(), plane);
      reduction.step = addDot;
      return;
    }
    AffineExpr channel = step() * packing.channelsPerStep() + plane * packing.planeStride();
    addInput(input, channel);
    addWeights(parts.front(), plane);
    addScalesAndZeroPoints();
    for (int64_t field = 1; field < packing.fields; ++field)
      addInput(input, channel + field * packing.fieldStride());
    reduction.step = [decoder = decoder, count = parts.size()](Scalar sum, ArrayRef<Scalar> x) {
      for (auto [field, weight] : llvm::enumerate(decoder.decode(x.slice(1, count))))
        sum = multiplyAdd(x[field == 0 ? 0 : count + field], weight, sum);
      return sum;
    };
  }

  /// A step takes a block. The operands are its scale, the planes, the parts, its words and its
  /// sum.
  void multiplyIntegers() {
    reduction.steps = steps;
    AffineExpr block = step() * InputBlock::length;
    addInput(input, block + InputBlock::scale);
    for (int64_t plane = 0; plane < packing.planes; ++plane)
      addWeights(parts.front(), constant(plane));
    addScalesAndZeroPoints();
    for (int64_t word = 0; word < InputBlock::words; ++word)
      addInput(input, block + word);
    addInput(input, block + InputBlock::sum);
    reduction.step = [decoder = decoder](Scalar sum, ArrayRef<Scalar> x) {
      const Packing &packing = decoder.packing;
      Scalar inputScale = x.consume_front().reinterpret(), start = x.consume_back();
      ArrayRef<Scalar> words = x.take_front(packing.planes), bytes = x.take_back(InputBlock::words);
      x = x.drop_front(words.size()).drop_back(bytes.size());
      if (x.size() > 1)
        start = start * x[1].zeroExtend(32);

      bool hasNibbles = words.size() < bytes.size();
      SmallVector<Value> weights, inputs;
      for (size_t low = 0; low < bytes.size() / 2; ++low)
        for (size_t place : {low, low + bytes.size() / 2}) {
          Scalar word = words[place % words.size()];
          if (place >= words.size())
            word = word.apply<arith::ShRUIOp>(word.integer(4));
          weights.push_back(hasNibbles ? word & 0x0f0f0f0f : word);
          inputs.push_back(bytes[place]);
        }
      OpBuilder &builder = sum.getBuilder();
      Scalar dot(builder, ShortDotsOp::create(builder, Value(sum).getLoc(), start.type(), weights,
                                              inputs, start, hasNibbles ? InputBlock::words : 2));
      return multiplyAdd(dot.toFloat(32), widenHalf(x[0], decoder.scaleType) * inputScale, sum);
    };
  }

  LinalgBuilder &b;
  PackedMatmulOp op;
  Decoder decoder;
  const Packing &packing;
  int64_t steps, rank;
  View input;
  SmallVector<View> parts;
  ReductionSpec reduction;
};

void lowerPackedMatmul(LinalgBuilder &b, BoundRegion &region) {
  lowerReduction(b, region, PackedProduct(b, region).build(), region.result.shape());
}

void lowerPackedRows(LinalgBuilder &b, BoundRegion &region) {
  auto op = region.anchor<PackedRowsOp>();
  Decoder decoder(op.getEncoding(), op.getWeights());
  const Packing &packing = decoder.packing;
  int64_t steps = packing.countSteps(op.getChannels());
  const View &indices = region.viewOf(op.getIndices());
  b.forAllPositions(indices.shape(), op.getChannels(), [&](ArrayRef<Scalar> position) {
    Scalar filter = b.loadIndex(b.at(indices, position), op.getFilters() - 1);
    SmallVector<Scalar> place = b.delinearize(filter, {op.getFilters(), Packing::panelColumns});
    SmallVector<View> parts, fields;
    for (const View &part : planesOf(region, op.getWeights(), op.getFilters(), steps))
      parts.push_back(b.at(part.transposed({1, 3, 2, 0}), place));
    View row = b.at(region.result, position).reshaped({steps, packing.channelsPerStep()});
    for (int64_t field = 0; field < packing.fields; ++field)
      fields.push_back(
          row.sliced(1, field * packing.fieldStride(), packing.planes, packing.planeStride()));
    b.map(parts, fields, [&](ArrayRef<Scalar> x) { return decoder.decode(x); });
  });
}

} // namespace

void addPackedLowerings(AnchorLowerings &lowerings) {
  lowerings.add<PackedMatmulOp>(lowerPackedMatmul);
  lowerings.add<PackedRowsOp>(lowerPackedRows);
  lowerings.add<QuantizeBlocksOp>(lowerQuantizeBlocks);
}

} // namespace tcc
