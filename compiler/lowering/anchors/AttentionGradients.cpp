#include "compiler/lowering/anchors/AttentionParts.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace tcc {
namespace {

using Scalars = LinalgBuilder::Scalars;

/// One head. Its scores are held as [keys, queries], for a block of the queries.
class GradientTask {
public:
  GradientTask(LinalgBuilder &b, BoundRegion &region, ArrayRef<Scalar> position)
      : b(b), op(region.anchor<AttentionGradientsOp>()), tile(region.op.getTileAttr()),
        dtype(dtypeOf(op.getQuery())), query(b.at(region.viewOf(op.getQuery()), position)),
        key(b.at(region.viewOf(op.getKey()), position)),
        value(b.at(region.viewOf(op.getValue()), position)),
        gradient(b.at(region.viewOf(op.getGradient()), position)),
        ofQuery(b.at(region.result, position)), ofKey(b.at(region.furtherResults[0], position)),
        ofValue(b.at(region.furtherResults[1], position)), keys(key.shape()[0]) {
    if (op.getMask())
      mask = b.at(region.viewOf(op.getMask())
                      .broadcastTo(region.result.shape().dropBack().followedBy(keys)),
                  position);
  }

  void build() {
    b.fill(ofKey, dtype, 0);
    b.fill(ofValue, dtype, 0);
    Extent all = query.shape()[0];
    b.fold(b.index(0), b.index(all), block, {}, [&](Scalar position, ValueRange) {
      first = b.bind(position);
      queries = b.bind(minimum(b.index(all) - position, b.index(block)), block, block);
      takeBlock();
      return LoopBuilder::Values();
    });
  }

private:
  static constexpr int64_t block = AttentionGradientsOp::queryBlock;

  View matrix(Extent rows, Type element) {
    return b.scratch(OpenLayout::rowMajor({rows, block}), element).sliced(1, 0, queries);
  }
  View matrix(Extent rows) { return matrix(rows, query.elementType()); }
  View vector() { return matrix(1).reshaped(queries); }
  View rowsOf(const View &all) const { return all.sliced(0, first, queries); }

  View transposedCopy(const View &rows) {
    View columns = matrix(rows.shape()[1], rows.elementType());
    b.map(rows.transposed({1, 0}), columns, [](ArrayRef<Scalar> x) { return Scalars{x[0]}; });
    return columns;
  }

  View positions(const Sizes &shape, Extent start) {
    View numbers = b.scratch(shape, {0, 1}, b.builder.getI32Type());
    b.count(numbers.reshaped(shape.count()), start);
    return numbers;
  }

  /// Without a tile the loops are scalar ones, which have no room for an epilogue.
  void reduce(const ReductionSpec &reduction, SmallVector<View> inputs, const View &result,
              LinalgBuilder::Formula epilogue) {
    if (tile)
      return b.reduce(reduction, inputs, result, epilogue);
    inputs.push_back(b.scratch(result.shape(), identityPermutation(result.shape().size()),
                               result.elementType()));
    b.reduce(reduction, inputs.back());
    b.map(inputs, result, epilogue);
  }

  View findWeights() {
    SmallVector<View> deciding;
    if (op.getCausal())
      deciding = {positions({keys, 1}, 0), positions({1, queries}, first)};
    if (mask)
      deciding.push_back(mask->layout.strides[0] == 0 ? rowsOf(*mask).transposed({1, 0})
                                                      : transposedCopy(rowsOf(*mask)));
    View weights = matrix(keys), shift = vector(), normalizer = vector();
    reduce(matrixProduct(b, dtype, tile, key, transposedCopy(rowsOf(query))), deciding, weights,
           [&](ArrayRef<Scalar> x) {
             Scalar score = x.consume_back() * op.getScale();
             score = mask ? maskScore(score, x.back()) : score;
             return Scalars{op.getCausal() ? select(x[0] <= x[1], score, score.constant(-INFINITY))
                                           : score};
           });
    reduce(overRows(b, Reduction::Max, dtype, weights), {}, shift,
           [](ArrayRef<Scalar> x) { return Scalars{shiftFor(x[0])}; });
    b.map({weights, shift}, weights,
          [](ArrayRef<Scalar> x) { return Scalars{(x[0] - x[1]).apply<math::ExpOp>()}; });
    reduce(overRows(b, Reduction::Sum, dtype, weights), {}, normalizer,
           [](ArrayRef<Scalar> x) { return Scalars{normalizerOf(x[0])}; });
    b.map({weights, normalizer}, weights, [](ArrayRef<Scalar> x) { return Scalars{x[0] * x[1]}; });
    return weights;
  }

  void takeBlock() {
    auto accumulate = [&](const View &lhs, const View &rhs, const View &sum) {
      reduce(matrixProduct(b, dtype, tile, lhs, rhs), {sum}, sum,
             [](ArrayRef<Scalar> x) { return Scalars{x[0] + x[1]}; });
    };
    View weights = findWeights(), ofScores = matrix(keys), mean = vector();
    accumulate(weights, rowsOf(gradient), ofValue);
    reduce(matrixProduct(b, dtype, tile, value, transposedCopy(rowsOf(gradient))), {weights},
           ofScores,
           [](ArrayRef<Scalar> x) { return Scalars{select(equal(x[0], 0), x[0], x[0] * x[1])}; });
    b.reduce(overRows(b, Reduction::Sum, dtype, ofScores), mean);
    b.map({ofScores, weights, mean}, ofScores,
          [&](ArrayRef<Scalar> x) { return Scalars{(x[0] - x[1] * x[2]) * op.getScale()}; });
    accumulate(ofScores, rowsOf(query), ofKey);
    View columns = matrix(key.shape()[1]);
    b.reduce(matrixProduct(b, dtype, tile, key.transposed({1, 0}), ofScores), columns);
    b.map(columns, rowsOf(ofQuery).transposed({1, 0}),
          [](ArrayRef<Scalar> x) { return Scalars{x[0]}; });
  }

  LinalgBuilder &b;
  AttentionGradientsOp op;
  RegisterTileAttr tile;
  DType dtype;
  View query, key, value, gradient, ofQuery, ofKey, ofValue;
  std::optional<View> mask;
  /// The block starts at `first`, and has so many `queries`.
  Extent keys, first, queries;
};

} // namespace

void lowerAttentionGradients(LinalgBuilder &b, BoundRegion &region) {
  Sizes heads = region.result.shape().dropBack(2);
  b.forAll(heads.count(),
           [&](Scalar task) { GradientTask(b, region, b.delinearize(task, heads)).build(); });
}

} // namespace tcc
