// Attention for a query by itself, as when a decoder takes one token. The vectors run along the
// rows of the keys and values, and the query's scores lie in scratch memory.

#include "compiler/lowering/anchors/AttentionParts.h"

using namespace mlir;

namespace tcc {
namespace {

using Scalars = LinalgBuilder::Scalars;

/// The sum of `matrix` times `vector`, over the dimension of the matrix that `summed` names.
ReductionSpec product(LinalgBuilder &b, DType dtype, const View &matrix, DType stored,
                      int64_t summed, const View &vector) {
  return {
      Reduction::Sum,
      dtype,
      vector.shape(),
      {{b.memref(matrix), {b.loop(1 - summed), b.loop(summed)}}, {b.memref(vector), {b.loop(1)}}},
      [stored](Scalar sum, ArrayRef<Scalar> x) {
        return multiplyAdd(widenHalf(x[0], stored), x[1], sum);
      }};
}

void attend(LinalgBuilder &b, AttentionHead head, Scalar query) {
  Type element = head.result.elementType();
  View scores = b.scratch(OpenLayout::rowMajor(head.keys()), element);
  std::optional<View> mask;
  if (head.mask)
    mask = b.at(*head.mask, query);
  if (head.bounds) {
    View pair = b.at(*head.bounds, query);
    Scalar first = b.loadIndex(pair, head.keys());
    Scalar end = maximum(b.loadIndex(pair.sliced(0, 1, 1), head.keys()), first);
    Extent count = b.bind(end - first, head.keys().typical(), head.keys().most());
    for (View *view : {&head.key, &head.value, mask ? &*mask : nullptr})
      if (view)
        *view = b.shifted(*view, 0, first).sliced(0, 0, count);
    scores = scores.sliced(0, 0, count);
  }
  auto overKeys = [&](Reduction kind, Scalar (*finish)(Scalar)) {
    View number = b.scratch(OpenLayout::rowMajor(1), element);
    b.reduce({kind,
              head.dtype(),
              scores.shape(),
              {{b.memref(scores), {b.loop(1)}}},
              [kind](Scalar partial, ArrayRef<Scalar> x) { return combine(kind, partial, x[0]); }},
             {}, number, [&](ArrayRef<Scalar> x) { return Scalars{finish(x[0])}; });
    return number;
  };

  b.reduce(
      product(b, head.dtype(), head.key, dtypeOf(head.op.getKey()), 1, b.at(head.query, query)),
      scores);
  SmallVector<View> inputs{scores};
  if (mask)
    inputs.push_back(*mask);
  b.map(inputs, scores, [&](ArrayRef<Scalar> x) {
    Scalar score = x[0] * head.op.getScale();
    return Scalars{mask ? maskScore(score, x[1]) : score};
  });
  View shift = overKeys(Reduction::Max, shiftFor);
  b.map({scores, shift}, scores,
        [&](ArrayRef<Scalar> x) { return Scalars{head.exp(x[0] - x[1])}; });
  View normalizer = overKeys(Reduction::Sum, normalizerOf);
  b.reduce(product(b, head.dtype(), head.value, dtypeOf(head.op.getValue()), 0, scores), normalizer,
           b.at(head.result, query), [](ArrayRef<Scalar> x) { return Scalars{x[0] * x[1]}; });
}

} // namespace

void lowerQueriesSingly(LinalgBuilder &b, BoundRegion &region) {
  Sizes grid = region.result.shape().dropBack();
  b.forAll(grid.count(), [&](Scalar task) {
    SmallVector<Scalar> position = b.delinearize(task, grid);
    attend(b, AttentionHead(b, region, ArrayRef(position).drop_back()), position.back());
  });
}

} // namespace tcc
