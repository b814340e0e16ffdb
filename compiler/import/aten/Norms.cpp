#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Statistics.h"
#include "compiler/import/compose/Training.h"

#include <cfloat>

using llvm::StringRef;

namespace tcc::aten {
namespace {

/// A weight, bias or statistic in the type that the input is computed in, or null.
Value parameter(const Call &c, StringRef name) {
  return c.valueAs(name, computeType(c.self().dtype()));
}

/// The mean and the reciprocal of the deviation, which the native ops also return.
Object::List withStatistics(const Call &c, Value y, Value x, Dims dims, const Sizes &shape) {
  Expr variance(c.g, compose::variance(c.g, x, dims, 0));
  return {y, c.g.reshape(c.g.mean(x, dims), shape),
          c.g.reshape(compose::rsqrt(variance + c.real("eps")), shape)};
}

/// A running statistic after it has seen `x`. What is left of the batch in it is averaged.
Value updatedStatistic(const Call &c, StringRef name, Value x, Dims dims) {
  Value seen = name == "running_mean" ? c.g.mean(x, dims) : compose::variance(c.g, x, dims, 1);
  Expr current(c.g, c.g.reshape(c.g.mean(seen, {0}), {extentOf(x, 1)}));
  double momentum = c.real("momentum");
  return current * momentum + c.operand(name, current.dtype()) * (1 - momentum);
}

enum class Update { InPlace, AsResults };

void setStatistic(const Call &c, StringRef name, Update update, Value updated,
                  Object::List &results) {
  if (update == Update::InPlace)
    c.tensor(name).write(updated);
  else
    results.emplace_back(c.result(updated, c.tensor(name).dtype()));
}

/// Batch and instance norm with the statistics of the input.
Object::List normalizeChannels(const Call &c, bool acrossBatch, Update update) {
  Value x = c.value("self");
  require(rankOf(x) >= 2, "an input of shape " + sizesOf(x).format() + " has no channels");
  Shape dims = compose::dimsFrom(2, rankOf(x));
  if (acrossBatch)
    dims.insert(dims.begin(), 0);
  require(!decideEqual(sizesOf(x).permuted(dims).count(), 1),
          "normalizing by the input's own statistics needs more than one value per channel, but "
          "the input has the shape " +
              sizesOf(x).format() + (acrossBatch ? callEvalAdvice : ""));
  Value y = compose::scaleChannels(c.g, compose::normalize(c.g, x, dims, c.real("eps")),
                                   parameter(c, "weight"), parameter(c, "bias"));
  if (acrossBatch && c.has("running_mean") && c.g.tryEvaluate(c.value("running_mean")))
    c.g.warn(std::string("batch norm is in training mode, and so uses the statistics of each "
                         "batch") +
             callEvalAdvice);
  Object::List results =
      acrossBatch ? withStatistics(c, y, x, dims, {extentOf(x, 1)}) : Object::List{y};
  for (StringRef name : {"running_mean", "running_var"})
    if (c.has(name))
      setStatistic(c, name, update, updatedStatistic(c, name, x, dims), results);
  return results;
}

Value withRunningStatistics(const Call &c) {
  return compose::batchNorm(c.g, c.value("self"), parameter(c, "running_mean"),
                            parameter(c, "running_var"), parameter(c, "weight"),
                            parameter(c, "bias"), c.real("eps"));
}

/// Batch norm as exported in training mode, for a step that has both modes.
Object::List batchNormOfStep(const Call &c, Update update) {
  Expr x(c.g, c.value("self"));
  require(rankOf(x) >= 2, "an input of shape " + sizesOf(x).format() + " has no channels");
  auto running = [&](StringRef name) { return c.has(name) ? parameter(c, name) : Value(); };
  auto [mean, variance, count] =
      compose::batchStatistics(x, running("running_mean"), running("running_var"));
  Object::List results = {compose::batchNorm(c.g, x, mean, variance, parameter(c, "weight"),
                                             parameter(c, "bias"), c.real("eps")),
                          mean, compose::rsqrt(x.like(variance) + c.real("eps"))};
  Value unbiased = x.like(variance) * (x.like(count) / (x.like(count) - 1));
  for (auto [name, seen] : {std::pair("running_mean", mean), std::pair("running_var", unbiased)})
    if (c.has(name))
      setStatistic(
          c, name, update,
          compose::updatedInTraining(x.like(running(name)), x.like(seen), c.real("momentum")),
          results);
  return results;
}

Object::List batchNorm(const Call &c, Update update) {
  if (c.flag("training") && c.g.step)
    return batchNormOfStep(c, update);
  if (c.flag("training") && !(c.g.options.leavesTrainingMode() && c.has("running_mean")))
    return normalizeChannels(c, /*acrossBatch=*/true, update);
  Value empty = c.g.full({0}, computeType(c.self().dtype()), 0);
  Object::List results = {withRunningStatistics(c), empty, empty};
  if (update == Update::AsResults)
    results.insert(results.end(), {c.value("running_mean"), c.value("running_var")});
  return results;
}

Shape normalizedDims(const Call &c) {
  Sizes shape = c.sizes("normalized_shape"), actual = c.self().sizes();
  require(shape.size() <= actual.size() && assumeEqual(actual.takeBack(shape.size()), shape),
          "the input has the shape " + actual.format() + ", which does not end in " +
              shape.format());
  return compose::dimsFrom(actual.size() - shape.size(), actual.size());
}

Value layerNorm(const Call &c) {
  Value y = compose::normalize(c.g, c.value("self"), normalizedDims(c), c.real("eps"));
  return compose::scaleAndShift(c.g, y, parameter(c, "weight"), parameter(c, "bias"));
}

Object nativeLayerNorm(const Call &c) {
  Shape dims = normalizedDims(c);
  Sizes kept = c.self().sizes();
  for (int64_t dim : dims)
    kept[dim] = 1;
  return withStatistics(c, layerNorm(c), c.value("self"), dims, kept);
}

Value rmsNorm(const Call &c) {
  Value x = c.value("self");
  double eps = c.has("eps") ? c.real("eps") : dtypeOf(x) == DType::F64 ? DBL_EPSILON : FLT_EPSILON;
  Value y = compose::normalizeRms(c.g, x, normalizedDims(c), eps);
  return compose::scaleAndShift(c.g, y, parameter(c, "weight"), {});
}

Value groupNorm(const Call &c, int64_t groups) {
  Value y = compose::normalizeGroups(c.g, c.value("self"), groups, c.real("eps"));
  return compose::scaleChannels(c.g, y, parameter(c, "weight"), parameter(c, "bias"));
}

Object nativeGroupNorm(const Call &c) {
  int64_t groups = c.integer("group");
  Value y = groupNorm(c, groups);
  Sizes shape = sizesOf(y);
  Value rows =
      c.g.reshape(c.value("self"), {shape[0], groups, floorDiv(shape.dropFront().count(), groups)});
  return withStatistics(c, y, rows, {2}, {shape[0], groups});
}

/// The norm over every dimension but `dim`, or over all if that is -1.
Value normExceptDim(const Call &c, double order) {
  Shape dims = identityPermutation(c.self().rank());
  if (c.integer("dim") != -1)
    llvm::erase(dims, c.dim());
  Value norm = compose::vectorNorm(c.g, c.value("v"), dims, order);
  return c.integer("dim") == -1 ? c.g.reshape(norm, {}) : norm;
}

Value weightNorm(const Call &c) {
  return c.g.mul(c.value("v"), c.g.div(parameter(c, "g"), normExceptDim(c, 2)));
}

} // namespace

void addNormOps(Table &table) {
  table.startFamily("Norms", ResultOrder::LikeImage);
  const std::string tracked = "(self, weight, bias, running_mean, running_var, ";
  auto inPlace = [](const Call &c) { return batchNorm(c, Update::InPlace); };
  table.add("batch_norm" + tracked + "training, momentum, eps, cudnn_enabled)",
            [](const Call &c) { return batchNorm(c, Update::InPlace).front(); });
  table.add("native_batch_norm|_native_batch_norm_legit" + tracked + "training, momentum, eps)",
            inPlace);
  table.add("_native_batch_norm_legit(self, weight, bias, training, momentum, eps)", inPlace);
  table.add("_native_batch_norm_legit_no_training" + tracked + "momentum, eps)", inPlace);
  table.add("_native_batch_norm_legit_functional" + tracked + "training, momentum, eps)",
            [](const Call &c) { return batchNorm(c, Update::AsResults); });
  table.add("_batch_norm_no_update" + tracked + "momentum, eps)",
            [](const Call &c) { return Object::List{withRunningStatistics(c), {}, {}, {}}; });
  table.add("instance_norm" + tracked + "use_input_stats, momentum, eps, cudnn_enabled)",
            [](const Call &c) -> Object {
              if (!c.flag("use_input_stats") || (c.g.options.evaluate && c.has("running_mean")))
                return withRunningStatistics(c);
              require(!c.g.options.train || !c.has("running_mean"),
                      "training does not support instance norm with running statistics");
              return normalizeChannels(c, /*acrossBatch=*/false, Update::InPlace).front();
            });
  table.add("group_norm(self, num_groups, weight=None, bias=None, eps=1e-05, cudnn_enabled=True)",
            [](const Call &c) { return groupNorm(c, c.integer("num_groups")); });
  table.add("native_group_norm(self, weight, bias, N, C, HxW, group, eps)", nativeGroupNorm);

  table.startFamily("Norms");
  table.add("layer_norm(self, normalized_shape, weight=None, bias=None, eps=1e-05, "
            "cudnn_enable=True)",
            layerNorm);
  table.add("native_layer_norm(self, normalized_shape, weight, bias, eps)", nativeLayerNorm);
  table.add("rms_norm(self, normalized_shape, weight=None, eps=None)", rmsNorm);
  table.add("_fused_rms_norm(self, normalized_shape, weight, eps)",
            [](const Call &c) { return Object::List{rmsNorm(c), {}}; });
  table.add("_weight_norm(v, g, dim=0)", weightNorm);
  table.add("_weight_norm_interface(v, g, dim=0)",
            [](const Call &c) { return Object::List{weightNorm(c), normExceptDim(c, 2)}; });
  table.add("norm_except_dim(v, pow=2, dim=0)",
            [](const Call &c) { return normExceptDim(c, c.real("pow")); });
}

} // namespace tcc::aten
