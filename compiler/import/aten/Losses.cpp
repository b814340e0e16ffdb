#include "compiler/import/compose/Losses.h"

#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Statistics.h"
#include "compiler/import/compose/Training.h"
#include "dialect/Dialect.h"
#include "dialect/NormOps.h"

using llvm::StringRef;
using tcc::compose::LossReduction;

namespace tcc::aten {
namespace {

LossReduction reductionOf(const Call &c) {
  int64_t code = c.integer("reduction");
  require(code >= 0 && code <= 2, "the reduction must be none, mean or sum");
  return static_cast<LossReduction>(code);
}

Value reduced(const Call &c, Expr losses) {
  if (c.has("weight"))
    losses = losses * c.operand("weight", losses.dtype());
  return compose::reduceLoss(c.g, losses, reductionOf(c));
}

/// The arguments of a loss over classes, given a batch of one if they have none.
struct Classes {
  bool isBatched;
  Value scores, targets, weight;

  explicit Classes(const Call &c)
      : isBatched(c.self().rank() != 1), scores(c.value("self")), targets(c.value("target")),
        weight(c.valueAs("weight", dtypeOf(scores))) {
    if (isBatched)
      return;
    scores = c.g.unsqueeze(scores, 0);
    targets = isFloat(dtypeOf(targets)) ? c.g.unsqueeze(targets, 0) : c.g.reshape(targets, {1});
  }

  compose::ClassLoss nll(const Call &c) const {
    return compose::nllLoss(c.g, scores, targets, weight, reductionOf(c),
                            c.integer("ignore_index"));
  }

  /// Minus the weighted sum over the classes.
  Expr sumOverClasses(GraphBuilder &g, Value terms) const {
    terms = compose::scaleChannels(g, terms, weight, {});
    return -Expr(g, g.squeeze(g.reduce(Reduction::Sum, terms, {1}), {1}));
  }

  Value finish(GraphBuilder &g, Value loss) const { return isBatched ? loss : g.reshape(loss, {}); }
};

Object::List nllLoss(const Call &c) {
  Classes classes(c);
  compose::ClassLoss result = classes.nll(c);
  return {classes.finish(c.g, result.loss), result.totalWeight};
}

Value crossEntropy(const Call &c) {
  GraphBuilder &g = c.g;
  Classes classes(c);
  classes.scores = g.create<LogSoftmaxOp>(classes.scores, 1);
  double smoothing = c.real("label_smoothing");
  require(smoothing >= 0 && smoothing <= 1, "label smoothing must be between 0 and 1");
  double spread = smoothing / extentOf(classes.scores, 1).fixed();
  LossReduction reduction = reductionOf(c);

  if (isFloat(dtypeOf(classes.targets))) {
    Expr wanted = Expr(g, classes.targets).cast(dtypeOf(classes.scores));
    if (smoothing > 0)
      wanted = wanted * (1 - smoothing) + spread;
    Expr losses = classes.sumOverClasses(g, wanted * classes.scores);
    return classes.finish(g, compose::reduceLoss(g, losses, reduction));
  }

  compose::ClassLoss nll = classes.nll(c);
  if (smoothing == 0)
    return classes.finish(g, nll.loss);
  Expr ignored =
      Expr(g, classes.targets).cast(DType::I64).equals(c.operand("ignore_index", DType::I64));
  Value uniform = ignored.select(0, classes.sumOverClasses(g, classes.scores));
  if (reduction != LossReduction::None)
    uniform = compose::reduceLoss(g, uniform, LossReduction::Sum);
  if (reduction == LossReduction::Mean)
    uniform = g.div(uniform, nll.totalWeight);
  return classes.finish(g, Expr(g, nll.loss) * (1 - smoothing) + g.mul(uniform, spread));
}

/// Adds a loss that is a formula of each input and its target.
void addPointwise(Table &table, StringRef signature, Expr (*formula)(const Call &, Expr, Expr)) {
  table.add(signature, [=](const Call &c) {
    DType dtype = floatType(c.promoted({"self", "target"}));
    Expr x = c.operand("self", dtype), target = c.operand("target", dtype);
    return reduced(c, formula(c, x, target));
  });
}

Expr binaryCrossEntropy(const Call &c, Expr p, Expr target) {
  // NaN fails too, as it does in PyTorch.
  c.g.checkAtRunTime(~((p >= 0) & (p <= 1)), "a probability is not between 0 and 1");
  c.g.checkAtRunTime(~((target >= 0) & (target <= 1)), "a target is not between 0 and 1");
  const double lowestLog = -100;
  Expr ofMiss = (-p).apply<Log1pOp>().apply<MaximumOp>(lowestLog);
  Expr ofHit = p.apply<LogOp>().apply<MaximumOp>(lowestLog);
  Expr slope = (p - target) / ((p.like(1) - p) * p).apply<MaximumOp>(1e-12);
  return compose::withDerivatives((target - 1) * ofMiss - target * ofHit,
                                  {{p, slope}, {target, ofMiss - ofHit}});
}

Expr binaryCrossEntropyWithLogits(const Call &c, Expr x, Expr target) {
  Expr surprise = compose::softplus(-x);
  if (c.has("pos_weight"))
    surprise = surprise * ((c.operand("pos_weight", x.dtype()) - 1) * target + 1);
  return (x.like(1) - target) * x + surprise;
}

Expr huber(Expr gap, double delta) {
  Expr size = gap.apply<AbsOp>();
  return (size < delta).select(gap * gap * 0.5, (size - delta / 2) * delta);
}

Value tripletMarginLoss(const Call &c) {
  auto distance = [&](StringRef a, StringRef b) {
    return Expr(c.g,
                c.invoke("pairwise_distance", {c[a], c[b], c["p"], c["eps"]}).asTensor().read());
  };
  Expr apart = distance("anchor", "negative");
  if (c.flag("swap"))
    apart = apart.apply<MinimumOp>(distance("positive", "negative"));
  return reduced(c, (distance("anchor", "positive") + c.real("margin") - apart).apply<ReluOp>());
}

Value cosineEmbeddingLoss(const Call &c) {
  Expr cosine(c.g, c.invoke("cosine_similarity", {c["input1"], c["input2"], -1}).asTensor().read());
  Expr target = c.operand("target", cosine.dtype());
  Expr ifApart = target.equals(-1).select((cosine - c.real("margin")).apply<ReluOp>(), 0);
  return reduced(c, target.equals(1).select(cosine.like(1) - cosine, ifApart));
}

} // namespace

void addLossOps(Table &table) {
  table.startFamily("Losses");
  table.add("nll_loss|nll_loss2d|nll_loss_nd(self, target, weight=None, reduction=1, "
            "ignore_index=-100)",
            [](const Call &c) { return nllLoss(c).front(); });
  table.add("nll_loss_forward|nll_loss2d_forward(self, target, weight, reduction, ignore_index)",
            nllLoss);
  table.add("cross_entropy_loss(self, target, weight=None, reduction=1, ignore_index=-100, "
            "label_smoothing=0)",
            crossEntropy);
  addPointwise(table, "binary_cross_entropy(self, target, weight=None, reduction=1)",
               binaryCrossEntropy);
  addPointwise(table,
               "binary_cross_entropy_with_logits(self, target, weight=None, pos_weight=None, "
               "reduction=1)",
               binaryCrossEntropyWithLogits);
  addPointwise(table, "mse_loss(self, target, reduction=1)",
               [](const Call &, Expr x, Expr target) { return (x - target) * (x - target); });
  addPointwise(table, "l1_loss(self, target, reduction=1)",
               [](const Call &, Expr x, Expr target) { return (x - target).apply<AbsOp>(); });
  addPointwise(
      table, "huber_loss(self, target, reduction=1, delta=1)",
      [](const Call &c, Expr x, Expr target) { return huber(x - target, c.real("delta")); });
  addPointwise(table, "smooth_l1_loss(self, target, reduction=1, beta=1)",
               [](const Call &c, Expr x, Expr target) {
                 double beta = c.real("beta");
                 return beta == 0 ? (x - target).apply<AbsOp>() : huber(x - target, beta) / beta;
               });
  addPointwise(table, "soft_margin_loss(self, target, reduction=1)",
               [](const Call &, Expr x, Expr target) { return compose::softplus(-x * target); });
  addPointwise(table, "kl_div(self, target, reduction=1, log_target=False)",
               [](const Call &c, Expr x, Expr target) {
                 return c.flag("log_target") ? target.apply<ExpOp>() * (target - x)
                                             : compose::xLogY(target, target) - target * x;
               });
  addPointwise(table, "hinge_embedding_loss(self, target, margin=1, reduction=1)",
               [](const Call &c, Expr x, Expr target) {
                 Expr apart = (x.like(c.real("margin")) - x).apply<ReluOp>();
                 return target.differs(1).select(apart, 0) + target.differs(-1).select(x, 0);
               });
  table.add(
      "margin_ranking_loss(input1, input2, target, margin=0, reduction=1)", [](const Call &c) {
        Expr lead = c.floats("input1") - c.floats("input2");
        return reduced(
            c, (-lead * c.operand("target", lead.dtype()) + c.real("margin")).apply<ReluOp>());
      });
  table.add("cosine_embedding_loss(input1, input2, target, margin=0, reduction=1)",
            cosineEmbeddingLoss);
  table.add("triplet_margin_loss(anchor, positive, negative, margin=1, p=2, eps=1e-06, swap=False, "
            "reduction=1)",
            tripletMarginLoss);
}

} // namespace tcc::aten
