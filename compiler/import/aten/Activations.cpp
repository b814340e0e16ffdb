#include "compiler/import/TrainingStep.h"
#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Random.h"
#include "compiler/import/compose/Training.h"
#include "dialect/NormOps.h"

using llvm::StringRef;

namespace tcc::aten {
namespace {

Expr input(const Call &c) { return {c.g, c.self().read()}; }

Object gelu(const Call &c) {
  const std::string &form = c.string("approximate");
  require(form == "none" || form == "tanh", "the approximation must be 'none' or 'tanh'");
  return form == "tanh" ? compose::geluTanh(input(c)) : input(c).apply<GeluOp>();
}

Object prelu(const Call &c) {
  Value slope = c.value("weight");
  int64_t rank = c.self().rank();
  slope = rank >= 2 ? c.g.alongDim(slope, 1, rank) : c.g.reshape(slope, {});
  return input(c).apply<LeakyReluOp>(slope);
}

Object rrelu(const Call &c) {
  if (c.flag("training"))
    throw DefiniteError(std::string("rrelu is random in training mode") + callEvalAdvice);
  return input(c).apply<LeakyReluOp>((c.real("lower") + c.real("upper")) / 2);
}

Object hardtanh(const Call &c) {
  DType dtype = c.self().dtype();
  return compose::clamp(input(c), boundOf(c, "min_val", dtype), boundOf(c, "max_val", dtype));
}

Object softplus(const Call &c) {
  Expr x = input(c), scaled = c.real("beta") == 1 ? x : x * c.real("beta");
  return (scaled > c.real("threshold")).select(x, compose::softplus(scaled) / c.real("beta"));
}

Object glu(const Call &c) {
  int64_t dim = c.dim();
  require(c.self().rank() > 0 && assumeEqual(floorMod(c.self().sizes()[dim], 2), 0),
          "the dimension to halve must have an even size");
  Extent half = floorDiv(c.self().sizes()[dim], 2);
  Expr gate(c.g, c.g.slice(input(c), dim, half, half));
  return gate.apply<SigmoidOp>() * c.g.slice(input(c), dim, 0, half);
}

Expr logSigmoid(const Call &c) { return -compose::softplus(-input(c)); }

template <typename Op, bool... Safe>
Object softmax(const Call &c) {
  DType dtype = c.flag("half_to_float") ? DType::F32 : c.dtypeOr(c.self().dtype());
  Value x = c.valueAs("self", dtype);
  Value rows = rankOf(x) == 0 ? c.g.unsqueeze(x, 0) : x;
  Value y = c.g.create<Op>(rows, c.dim(), Safe...);
  return c.result(c.g.reshape(y, sizesOf(x)), dtype);
}

double dropoutRate(const Call &c) { return c.flag("train") ? c.real("p") : 0; }

/// Draws for each position of the first `dims` dimensions.
Object dropout(const Call &c, int64_t dims) {
  Value y = compose::dropout(input(c), dropoutRate(c), dims);
  return y == Value(input(c)) ? Object(c.self()) : y;
}

Expr ones(const Call &c) { return {c.g, c.g.full(c.self().sizes(), input(c).dtype(), 1)}; }

/// Dropped values become SELU's limit, and an affine map restores the mean and variance.
Object alphaDropout(const Call &c, int64_t dims) {
  constexpr double limit = -1.7580993408473766;
  double p = dropoutRate(c);
  Expr noise = compose::dropout(ones(c), p, dims);
  if (p == 0 || !c.g.step)
    return c.self();
  double scale = p == 1 ? 0 : 1 / std::sqrt((limit * limit * p + 1) * (1 - p));
  Expr y = (noise.equals(0).select(limit, input(c)) - limit * p) * scale;
  return Expr(c.g, c.g.step->isTraining()).select(y, input(c));
}

/// Evaluation mode gives the mean, so that stochastic depth, which divides by it, does nothing.
Expr bernoulli(const Call &c) {
  Expr p = compose::detach(c.has("p") ? c.operand("p", input(c).dtype()) : input(c));
  if (!c.g.options.leavesTrainingMode())
    return compose::randomFlags({c.g, c.g.broadcast(p, c.self().sizes())}).cast(p.dtype());
  Expr noise = compose::dropout(ones(c), p.like(1) - p);
  if (!c.g.step)
    return noise * p;
  return Expr(c.g, c.g.step->isTraining()).select(noise.differs(0).cast(p.dtype()), p);
}

} // namespace

void addActivationOps(Table &table) {
  table.startFamily("Activations", ResultOrder::LikeArguments);
  table.add("relu(self)", [](const Call &c) { return input(c).apply<ReluOp>(); });
  table.add("relu6(self)", [](const Call &c) { return compose::clamp(input(c), 0, 6); });
  table.add("leaky_relu(self, negative_slope=0.01)",
            [](const Call &c) { return input(c).apply<LeakyReluOp>(c.real("negative_slope")); });
  table.add("prelu(self, weight)", prelu);
  table.add("_prelu_kernel(self, weight)",
            [](const Call &c) { return input(c).apply<LeakyReluOp>(c.value("weight")); });
  const std::string slopes =
      "lower=0.125, upper=0.3333333333333333, training=False, generator=None)";
  table.add("rrelu(self, " + slopes, rrelu);
  table.add("rrelu_with_noise(self, noise, " + slopes, rrelu);
  table.add("rrelu_with_noise_functional(self, noise, " + slopes,
            [](const Call &c) { return Object::List{rrelu(c), c["noise"]}; });
  table.add("hardtanh(self, min_val=-1, max_val=1)", hardtanh);
  table.add("hardsigmoid(self)", [](const Call &c) { return compose::hardSigmoid(input(c)); });
  table.add("hardswish(self)", [](const Call &c) { return compose::hardSwish(input(c)); });
  table.add("silu(self)", [](const Call &c) { return input(c).apply<SiluOp>(); });
  table.add("mish(self)", [](const Call &c) { return compose::mish(input(c)); });
  table.add("gelu(self, approximate='none')", gelu);
  table.add("elu(self, alpha=1, scale=1, input_scale=1)", [](const Call &c) {
    return compose::elu(input(c), c.real("alpha"), c.real("scale"), c.real("input_scale"));
  });
  table.add("celu(self, alpha=1)", [](const Call &c) {
    return compose::elu(input(c), c.real("alpha"), 1, 1 / c.real("alpha"));
  });
  table.add("selu(self)", [](const Call &c) {
    return compose::elu(input(c), 1.6732632423543772, 1.0507009873554805);
  });
  table.add("softplus(self, beta=1, threshold=20)", softplus);
  table.add("log_sigmoid(self)", logSigmoid);
  table.add("log_sigmoid_forward(self)",
            [](const Call &c) { return Object::List{logSigmoid(c), {}}; });
  table.add("threshold(self, threshold, value)", [](const Call &c) {
    Expr x = input(c), limit = c.operand("threshold", x.dtype());
    return (x <= limit).select(c.operand("value", x.dtype()), x);
  });
  table.add("hardshrink(self, lambd=0.5)", [](const Call &c) {
    Expr limit = c.operand("lambd", c.self().dtype());
    return (input(c).apply<AbsOp>() <= limit).select(0, input(c));
  });
  table.add("softshrink(self, lambd=0.5)", [](const Call &c) {
    Expr x = input(c), limit = c.operand("lambd", c.self().dtype());
    return (x.apply<AbsOp>() <= limit).select(0, (x > 0).select(x - limit, x + limit));
  });
  for (const auto &[prefix, dims] : {std::pair<std::string, int64_t>("", -1), {"feature_", 2}}) {
    table.add(prefix + "dropout(self, p, train)",
              [dims = dims](const Call &c) { return dropout(c, dims); });
    table.add(prefix + "alpha_dropout(self, p, train)",
              [dims = dims](const Call &c) { return alphaDropout(c, dims); });
  }
  table.add("native_dropout(self, p, train)", [](const Call &c) {
    Expr noise = compose::dropout(ones(c), dropoutRate(c));
    return Object::List{input(c) * noise, noise.differs(0)};
  });
  table.add("bernoulli(self, p=None)", bernoulli);

  table.startFamily("Activations");
  table.add("glu(self, dim=-1)", glu);
  using Row = std::pair<StringRef, Object (*)(const Call &)>;
  for (auto [op, handler] :
       {Row{"softmax", softmax<SoftmaxOp>}, {"log_softmax", softmax<LogSoftmaxOp>}}) {
    table.add((op + "|special_" + op + "(self, dim, dtype=None)").str(), handler);
    table.add(("_" + op + "(self, dim, half_to_float)").str(), handler);
  }
  table.add("_safe_softmax(self, dim, dtype=None)", softmax<SoftmaxOp, /*Safe=*/true>);
}

} // namespace tcc::aten
