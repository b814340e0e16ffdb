#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/anchors/AttentionParts.h"

using namespace mlir;

namespace tcc {
namespace {

using Scalars = LinalgBuilder::Scalars;
constexpr int64_t keyBlock = StreamedAttentionOp::keyBlock;

/// One task: a block of one head's queries meets the keys a block at a time, and the softmax is
/// corrected as its maximum grows. Everything is held with the queries innermost, so the vectors
/// run along them, the softmax joins no lanes, and the keys and values are read where they lie.
class AttentionTask {
public:
  /// The task takes the queries from `first` on.
  AttentionTask(LinalgBuilder &b, RegisterTileAttr tile, AttentionHead head, Extent first,
                int64_t room)
      : b(b), head(std::move(head)), tile(tile), dtype(this->head.dtype()), first(first),
        room(room), queries(smaller(this->head.result.shape()[0] - first, room)),
        columns(roundUp(queries, tile ? tile.getColumns() : 1)) {}

  void build() {
    start();
    auto [begin, end] = head.bounds ? readBounds() : std::pair(b.index(0), b.index(head.keys()));
    b.fold(begin, end, keyBlock, {}, [&, end = end](Scalar position, ValueRange) {
      Extent from = b.bind(position);
      meetKeys(from, b.bind(minimum(end - position, b.index(keyBlock)),
                            std::min(head.keys().typical(), keyBlock), keyBlock));
      return LoopBuilder::Values();
    });
    finish();
  }

private:
  View matrix(Extent rows, Type element) {
    return b.scratch(OpenLayout::rowMajor({rows.most(), room}), element)
        .sliced(0, 0, rows)
        .sliced(1, 0, columns);
  }
  View matrix(Extent rows) { return matrix(rows, head.result.elementType()); }
  View vector() { return matrix(1).reshaped(columns); }

  /// Columns beyond the last query are computed like the others, from zeros.
  void copyTransposed(const View &rows, const View &to, DType element,
                      function_ref<Scalar(Scalar)> convert = nullptr) {
    if (queries != columns)
      b.fill(to.sliced(1, queries, columns - queries), element, 0);
    b.map(rows.sliced(0, first, queries).transposed({1, 0}), to.sliced(1, 0, queries),
          [&](ArrayRef<Scalar> x) { return Scalars{convert ? convert(x[0]) : x[0]}; });
  }

  void start() {
    query = matrix(head.query.shape()[1]);
    mixed = matrix(head.result.shape()[1]);
    std::tie(largest, total) = std::pair(vector(), vector());
    copyTransposed(head.query, query, dtype);
    b.fill(mixed, dtype, 0);
    b.fill(largest, dtype, -INFINITY);
    b.fill(total, dtype, 0);
  }

  /// Returns the keys that any of the queries may see.
  std::pair<Scalar, Scalar> readBounds() {
    Type integer = b.builder.getI32Type();
    bounds = matrix(2, integer);
    copyTransposed(*head.bounds, bounds, DType::I32,
                   [](Scalar x) { return clamp(x, 0, INT32_MAX).toInteger(32); });
    auto outermost = [&](Reduction kind, int64_t row) {
      View number = b.scratch(OpenLayout::rowMajor(1), integer);
      b.reduce(overRows(b, kind, DType::I32,
                        bounds.sliced(0, row, 1).sliced(1, 0, queries).transposed({1, 0})),
               number);
      return b.loadIndex(number, head.keys());
    };
    Scalar begin = outermost(Reduction::Min, 0);
    return {begin, outermost(Reduction::Max, 1)};
  }

  ReductionSpec product(const View &lhs, const View &rhs) {
    return matrixProduct(b, dtype, tile, lhs, rhs);
  }

  /// A block of keys or values. Narrow ones are widened first, since every tile reads them.
  View blockOf(const View &all, Value operand, Extent from, Extent count) {
    View rows = all.sliced(0, from, count);
    if (dtypeOf(operand) == dtype)
      return rows;
    View wide = b.scratch(rows.shape(), {0, 1}, head.result.elementType());
    b.map(rows, wide,
          [&](ArrayRef<Scalar> x) { return Scalars{widenHalf(x[0], dtypeOf(operand))}; });
    return wide;
  }

  /// What decides about the scores of a block, each as [keys, queries]: a key's position and the
  /// query's bounds, and then the mask.
  SmallVector<View> maskInputs(Extent from, Extent count) {
    SmallVector<View> inputs;
    if (head.bounds) {
      View positions = b.scratch(Sizes{count, 1}, {0, 1}, b.builder.getI32Type());
      b.count(positions.reshaped(count), from);
      inputs = {positions, bounds.sliced(0, 0, 1), bounds.sliced(0, 1, 1)};
    }
    if (!head.mask)
      return inputs;
    View part = head.mask->sliced(1, from, count);
    if (part.layout.strides[0] == 0) {
      inputs.push_back(
          part.with({{count, columns}, {part.layout.strides[1], 0}, part.layout.offset}));
    } else {
      inputs.push_back(matrix(count, part.elementType()));
      copyTransposed(part, inputs.back(), dtypeOf(head.op.getMask()));
    }
    return inputs;
  }

  Scalar masked(Scalar score, ArrayRef<Scalar> x) {
    if (head.mask)
      score = maskScore(score, x.back());
    return head.bounds ? select((x[1] <= x[0]) & (x[0] < x[2]), score, score.constant(-INFINITY))
                       : score;
  }

  void meetKeys(Extent from, Extent count) {
    View scores = matrix(count), grown = vector(), shift = vector(), decay = vector();
    View keys = blockOf(head.key, head.op.getKey(), from, count);
    b.reduce(product(keys, query), maskInputs(from, count), scores, [&](ArrayRef<Scalar> x) {
      return Scalars{masked(x.back() * head.op.getScale(), x.drop_back())};
    });
    b.reduce(overRows(b, Reduction::Max, dtype, scores), largest, grown,
             [](ArrayRef<Scalar> x) { return Scalars{maximum(x[0], x[1])}; });
    b.map({largest, grown}, {largest, shift, decay}, [&](ArrayRef<Scalar> x) {
      Scalar finite = shiftFor(x[1]);
      return Scalars{x[1], finite, head.exp(x[0] - finite)};
    });
    b.map({scores, shift}, scores,
          [&](ArrayRef<Scalar> x) { return Scalars{head.exp(x[0] - x[1])}; });
    auto addToDecayed = [](ArrayRef<Scalar> x) { return Scalars{multiplyAdd(x[0], x[1], x[2])}; };
    b.reduce(overRows(b, Reduction::Sum, dtype, scores), {total, decay}, total, addToDecayed);
    View values = blockOf(head.value, head.op.getValue(), from, count);
    b.reduce(product(values.transposed({1, 0}), scores), {mixed, decay}, mixed, addToDecayed);
  }

  void finish() {
    b.map(total, total, [](ArrayRef<Scalar> x) { return Scalars{normalizerOf(x[0])}; });
    b.map({mixed.sliced(1, 0, queries), total.sliced(0, 0, queries)},
          head.result.sliced(0, first, queries).transposed({1, 0}),
          [](ArrayRef<Scalar> x) { return Scalars{x[0] * x[1]}; });
  }

  LinalgBuilder &b;
  AttentionHead head;
  RegisterTileAttr tile;
  DType dtype;
  Extent first;
  int64_t room;
  /// The task's queries, and their number rounded up to whole tiles.
  Extent queries, columns;
  /// For each query: its elements, its bounds, the weighted sum of the values, and the largest
  /// score and the sum of the weights so far.
  View query, bounds, mixed, largest, total;
};

void lowerAttention(LinalgBuilder &b, BoundRegion &region) {
  if (region.anchor<StreamedAttentionOp>().hasFewQueries())
    return lowerQueriesSingly(b, region);
  RegisterTileAttr tile = region.op.getTileAttr();
  int64_t room = roundUp(StreamedAttentionOp::queryBlock, tile ? tile.getColumns() : 1);
  Sizes grid = region.result.shape().dropBack();
  grid.back() = ceilDiv(grid.back(), room);
  b.forAll(grid.count(), [&](Scalar task) {
    SmallVector<Scalar> position = b.delinearize(task, grid);
    AttentionHead head(b, region, ArrayRef(position).drop_back());
    int64_t last = std::clamp<int64_t>(grid.back().most() - 1, 0, maxElements);
    AttentionTask(b, tile, head, b.bind(position.back(), 0, last) * room, room).build();
  });
}

} // namespace

void addAttentionLowerings(AnchorLowerings &lowerings) {
  lowerings.add<StreamedAttentionOp>(lowerAttention);
  lowerings.add<AttentionGradientsOp>(lowerAttentionGradients);
}

} // namespace tcc
