#include "compiler/import/compose/Losses.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Math.h"
#include "dialect/Dialect.h"

using mlir::Value;

namespace tcc::compose {

Value reduceLoss(GraphBuilder &g, Value losses, LossReduction reduction) {
  if (reduction == LossReduction::None)
    return losses;
  Shape all = identityPermutation(rankOf(losses));
  return g.reshape(reduction == LossReduction::Mean ? g.mean(losses, all)
                                                    : g.reduce(Reduction::Sum, losses, all),
                   {});
}

ClassLoss nllLoss(GraphBuilder &g, Value scores, Value targets, Value weight,
                  LossReduction reduction, std::optional<int64_t> ignoreIndex) {
  Sizes expected = sizesOf(scores);
  require(expected.size() >= 2, "the scores need a batch and a dimension of classes");
  int64_t classes = expected[1].fixed();
  expected.erase(expected.begin() + 1);
  require(assumeEqual(sizesOf(targets), expected) && isInteger(dtypeOf(targets)),
          "scores of shape " + sizesOf(scores).format() + " need integer targets of shape " +
              expected.format());
  require(!weight || countOf(weight) == classes, "there must be one weight for each class");

  Expr target = Expr(g, targets).cast(DType::I64);
  Expr counts = ignoreIndex ? target.differs(g.fullInt({}, DType::I64, *ignoreIndex))
                            : Expr(g, g.full(expected, DType::Bool, 1));
  target = counts.select(target, 0);
  g.checkAtRunTime((target < 0) | (target >= classes),
                   "a target is out of range for " + std::to_string(classes) + " classes");

  Expr loss = -Expr(g, g.squeeze(gatherElements(g, scores, 1, g.unsqueeze(target, 1)), {1}));
  Expr share = counts.cast(loss.dtype());
  if (weight) {
    share = counts.select(g.take(g.reshape(weight, {classes}), 0, target), 0);
    loss = loss * share;
  }
  loss = counts.select(loss, 0);
  Value totalWeight = reduceLoss(g, share, LossReduction::Sum);
  if (reduction == LossReduction::None)
    return {loss, totalWeight};
  Value total = reduceLoss(g, loss, LossReduction::Sum);
  return {reduction == LossReduction::Mean ? g.div(total, totalWeight) : total, totalWeight};
}

} // namespace tcc::compose
