#include "compiler/lowering/AnchorLowerings.h"
#include "dialect/Liberties.h"
#include "dialect/LinearOps.h"

#include "mlir/Dialect/Math/IR/Math.h"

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
  /// The operands are matrices, of which the task takes the rows from `first` on.
  AttentionTask(LinalgBuilder &b, BoundRegion &region, ArrayRef<View> operands, const View &result,
                Extent first, int64_t room)
      : b(b), op(region.anchor<StreamedAttentionOp>()), tile(region.op.getTileAttr()),
        dtype(dtypeOf(op)), operands(operands), result(result), first(first), room(room),
        queries(smaller(result.shape()[0] - first, room)),
        columns(roundUp(queries, tile ? tile.getColumns() : 1)) {}

  void build() {
    start();
    Extent keys = operands[1].shape()[0];
    // A causal task sees all keys before its own rows, some of those beside them, and no others.
    Extent seenByAll = op.getCausal() ? smaller(first, keys) : keys;
    if (seenByAll != 0)
      b.forEach(ceilDiv(seenByAll, keyBlock), [&](Scalar block) {
        Extent from = b.bind(block) * keyBlock;
        Extent count = b.bind(b.index(smaller(seenByAll - from, keyBlock)),
                              std::min(keys.typical(), keyBlock), keyBlock);
        meetKeys(from, count, /*isDiagonal=*/false);
      });
    if (op.getCausal()) {
      Extent beside = larger(smaller(keys - first, queries), 0);
      meetKeys(first, b.bind(b.index(beside), beside.typical(), room), /*isDiagonal=*/true);
    }
    finish();
  }

private:
  View matrix(Extent rows, Type element) {
    return b.scratch(OpenLayout::rowMajor({rows.most(), room}), element)
        .sliced(0, 0, rows)
        .sliced(1, 0, columns);
  }
  View matrix(Extent rows) { return matrix(rows, result.elementType()); }
  View vector() {
    return b.scratch(OpenLayout::rowMajor(room), result.elementType()).sliced(0, 0, columns);
  }

  /// Columns beyond the last query are computed like the others, from zeros.
  void copyTransposed(const View &rows, const View &to, DType element) {
    if (queries != columns)
      b.fill(to.sliced(1, queries, columns - queries), element, 0);
    b.map(rows.sliced(0, first, queries).transposed({1, 0}), to.sliced(1, 0, queries),
          [](ArrayRef<Scalar> x) { return Scalars(x); });
  }

  void start() {
    query = matrix(operands[0].shape()[1]);
    mixed = matrix(result.shape()[1]);
    std::tie(largest, total) = std::pair(vector(), vector());
    copyTransposed(operands[0], query, dtype);
    b.fill(mixed, dtype, 0);
    b.fill(largest, dtype, -INFINITY);
    b.fill(total, dtype, 0);
  }

  Scalar exp(Scalar x) {
    Scalar y = x.apply<math::ExpOp>();
    if (isExact(op))
      makeExact(Value(y).getDefiningOp());
    return y;
  }

  ReductionSpec product(const View &lhs, const View &rhs) {
    return {Reduction::Sum,
            dtype,
            rhs.shape()[0],
            {{b.memref(lhs), {b.loop(0), b.loop(2)}}, {b.memref(rhs), {b.loop(2), b.loop(1)}}},
            addProduct,
            tile,
            /*vectorLoop=*/1};
  }

  ReductionSpec overKeys(Reduction kind, const View &scores) {
    return {kind,
            dtype,
            scores.shape()[0],
            {{b.memref(scores), {b.loop(1), b.loop(0)}}},
            [kind](Scalar partial, ArrayRef<Scalar> x) { return combine(kind, partial, x[0]); }};
  }

  /// What decides about the scores of a block, each as [keys, queries].
  SmallVector<View> maskInputs(Extent from, Extent count, bool isDiagonal) {
    if (isDiagonal) {
      View positions = b.scratch(OpenLayout::rowMajor(room), b.builder.getI32Type());
      b.count(positions, 0);
      return {positions.with({{count, columns}, {1, 0}}),
              positions.with({{count, columns}, {0, 1}})};
    }
    if (!op.getMask())
      return {};
    View part = operands[3].sliced(1, from, count);
    if (part.layout.strides[0] == 0)
      return {part.with({{count, columns}, {part.layout.strides[1], 0}, part.layout.offset})};
    View copy = matrix(count, part.elementType());
    copyTransposed(part, copy, dtypeOf(op.getMask()));
    return {copy};
  }

  Scalar masked(Scalar score, ArrayRef<Scalar> mask) {
    Scalar hidden = score.constant(-INFINITY);
    if (mask.empty())
      return score;
    if (mask.size() == 2)
      return select(mask[0] <= mask[1], score, hidden);
    return mask[0].isFloat() ? select(equal(mask[0], hidden), hidden, score + mask[0])
                             : select(equal(mask[0], 0), hidden, score);
  }

  void meetKeys(Extent from, Extent count, bool isDiagonal) {
    View scores = matrix(count), grown = vector(), shift = vector(), decay = vector();
    b.reduce(product(operands[1].sliced(0, from, count), query),
             maskInputs(from, count, isDiagonal), scores, [&](ArrayRef<Scalar> x) {
               return Scalars{masked(x.back() * op.getScale(), x.drop_back())};
             });
    b.reduce(overKeys(Reduction::Max, scores), largest, grown,
             [](ArrayRef<Scalar> x) { return Scalars{maximum(x[0], x[1])}; });
    // With a finite shift, a query that has seen no key yet has weights of zero.
    b.map({largest, grown}, {largest, shift, decay}, [&](ArrayRef<Scalar> x) {
      Scalar finite = select(equal(x[1], -INFINITY), x[1].constant(0), x[1]);
      return Scalars{x[1], finite, exp(x[0] - finite)};
    });
    b.map({scores, shift}, scores, [&](ArrayRef<Scalar> x) { return Scalars{exp(x[0] - x[1])}; });
    auto addToDecayed = [](ArrayRef<Scalar> x) { return Scalars{multiplyAdd(x[0], x[1], x[2])}; };
    b.reduce(overKeys(Reduction::Sum, scores), {total, decay}, total, addToDecayed);
    b.reduce(product(operands[2].sliced(0, from, count).transposed({1, 0}), scores), {mixed, decay},
             mixed, addToDecayed);
  }

  /// Any query that has seen a key has a total of one or more.
  void finish() {
    b.map(total, total,
          [](ArrayRef<Scalar> x) { return Scalars{1 / maximum(x[0], x[0].constant(0.5))}; });
    b.map({mixed.sliced(1, 0, queries), total.sliced(0, 0, queries)},
          result.sliced(0, first, queries).transposed({1, 0}),
          [](ArrayRef<Scalar> x) { return Scalars{x[0] * x[1]}; });
  }

  LinalgBuilder &b;
  StreamedAttentionOp op;
  RegisterTileAttr tile;
  DType dtype;
  ArrayRef<View> operands;
  const View &result;
  Extent first;
  int64_t room;
  /// The task's queries, and their number rounded up to whole tiles.
  Extent queries, columns;
  /// For each query: its elements, the weighted sum of the values, and the largest score and the
  /// sum of the weights so far.
  View query, mixed, largest, total;
};

void lowerAttention(LinalgBuilder &b, BoundRegion &region) {
  auto op = region.anchor<StreamedAttentionOp>();
  RegisterTileAttr tile = region.op.getTileAttr();
  int64_t room = roundUp(StreamedAttentionOp::queryBlock, tile ? tile.getColumns() : 1);
  Sizes shape = region.result.shape(), heads = shape.dropBack(2);
  Extent queries = shape[heads.size()], keys = sizesOf(op.getKey()).takeBack(2).front();
  Sizes grid = heads.followedBy(ceilDiv(queries, room));

  b.forAll(grid.count(), [&](Scalar task) {
    SmallVector<Scalar> position = b.delinearize(task, grid);
    auto matrixOf = [&](View view, const Sizes &matrix) {
      view = view.broadcastTo(heads.followedBy(matrix));
      for (size_t dim = 0; dim < heads.size(); ++dim)
        view = b.shifted(view, dim, position[dim]);
      return view.with({matrix, view.layout.strides.takeBack(2), view.layout.offset});
    };
    SmallVector<View> operands{
        matrixOf(region.viewOf(op.getQuery()), {queries, sizesOf(op.getQuery()).back()}),
        matrixOf(region.viewOf(op.getKey()), {keys, sizesOf(op.getQuery()).back()}),
        matrixOf(region.viewOf(op.getValue()), {keys, shape.back()})};
    if (op.getMask())
      operands.push_back(matrixOf(region.viewOf(op.getMask()), {queries, keys}));
    Extent first =
        b.bind(position.back(), 0, std::clamp<int64_t>(grid.back().most() - 1, 0, maxElements)) *
        room;
    AttentionTask(b, region, operands, matrixOf(region.result, shape.takeBack(2)), first, room)
        .build();
  });
}

} // namespace

void addAttentionLowerings(AnchorLowerings &lowerings) {
  lowerings.add<StreamedAttentionOp>(lowerAttention);
}

} // namespace tcc
