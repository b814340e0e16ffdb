#include "compiler/import/onnx/ops/Norms.h"

#include "compiler/import/compose/Statistics.h"
#include "compiler/import/compose/Training.h"
#include "compiler/import/onnx/OpTable.h"
#include "dialect/Dialect.h"
#include "dialect/NormOps.h"
#include "dialect/ReduceOps.h"

namespace tcc::onnx {
namespace {

double epsilon(Node &node) { return node.real("epsilon", 1e-5F); }

/// Parameters may have another float type than the data.
Value parameter(Node &node, size_t i) {
  return node.g.cast(node.floatExpr(i), dtypeOf(node.input(0)));
}
Value optionalParameter(Node &node, size_t i) { return node.has(i) ? parameter(node, i) : Value(); }

/// Returns the batch's mean and variance, and sets the updated running ones as outputs.
std::array<Value, 2> batchStatistics(Node &node, Value x) {
  GraphBuilder &g = node.g;
  Shape dims = compose::dimsFrom(2, rankOf(x));
  dims.insert(dims.begin(), 0);
  std::array<Value, 2> statistics = {g.mean(x, dims), compose::variance(g, x, dims, 0)};
  double momentum = node.real("momentum", 0.9F);
  for (auto [i, statistic] : llvm::enumerate(statistics)) {
    statistic = g.squeeze(statistic, dims);
    Expr running = node.floatExpr(3 + i);
    Expr updated = running * momentum + Expr(g, statistic).cast(running.dtype()) * (1 - momentum);
    node.setResultAs(dtypeOf(node.stored(3 + i)), updated, 1 + i);
  }
  return statistics;
}

/// The same for a model that is compiled for training, which has both modes.
std::array<Value, 2> statisticsByMode(Node &node, Value x, std::array<Value, 2> running) {
  GraphBuilder &g = node.g;
  std::array<Value, 2> used = running;
  if (g.step) {
    compose::BatchStatistics seen = compose::batchStatistics({g, x}, running[0], running[1]);
    used = {seen.mean, seen.variance};
  }
  for (size_t i : {0, 1}) {
    Value updated = running[i];
    if (g.step) {
      updated =
          compose::updatedInTraining({g, updated}, {g, used[i]}, 1 - node.real("momentum", 0.9F));
      if (mlir::Operation *buffer = node.stored(3 + i).getDefiningOp())
        if (auto name = buffer->getAttrOfType<mlir::StringAttr>("name"))
          g.noteChangedWeight(name, updated);
    }
    node.setResultAs(dtypeOf(node.stored(3 + i)), updated, 1 + i);
  }
  return used;
}

Value batchNorm(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.inputOfRank(0, 1);
  Sizes shape = sizesOf(x);
  // Without `spatial`, each element of a sample has statistics of its own.
  bool perElement = !node.flag("spatial", true) || rankOf(x) == 1;
  if (perElement)
    x = g.reshape(x, {shape.front(), shape.dropFront().count()});
  auto vector = [&](size_t i) { return g.reshape(parameter(node, i), countOf(node.stored(i))); };
  node.ignore("momentum");
  std::array running{vector(3), vector(4)};
  auto [mean, variance] = !node.flag("training_mode")      ? running
                          : g.options.leavesTrainingMode() ? statisticsByMode(node, x, running)
                                                           : batchStatistics(node, x);
  return g.reshape(compose::batchNorm(g, x, mean, variance, vector(1), vector(2), epsilon(node)),
                   shape);
}

Value instanceNorm(Node &node) {
  Value x = node.inputOfRank(0, 3);
  x = compose::normalize(node.g, x, compose::dimsFrom(2, rankOf(x)), epsilon(node));
  return compose::scaleChannels(node.g, x, parameter(node, 1), parameter(node, 2));
}

Value groupNorm(Node &node) {
  GraphBuilder &g = node.g;
  node.ignore("stash_type");
  Value x = node.inputOfRank(0, 2);
  int64_t groups = node.integer("num_groups"), channels = extentOf(x, 1).fixed();
  x = compose::normalizeGroups(g, x, groups, epsilon(node));
  // Before opset 21 there was one scale and bias for each group.
  auto perChannel = [&](size_t i) {
    Value given = parameter(node, i);
    if (node.opset >= 21 || countOf(given) == channels)
      return given;
    return g.reshape(g.broadcast(g.reshape(given, {groups, 1}), {groups, channels / groups}),
                     channels);
  };
  return compose::scaleChannels(g, x, perChannel(1), perChannel(2));
}

Shape trailingDims(Node &node) {
  node.ignore("stash_type");
  int64_t rank = rankOf(node.input(0));
  return compose::dimsFrom(node.axis(rank, -1), rank);
}

Value layerNorm(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.floatExpr(0);
  Shape dims = trailingDims(node);
  if (node.wants(1))
    node.setOutput(1, {g.cast(g.mean(x, dims), DType::F32)});
  if (node.wants(2)) {
    Expr variance(g, compose::variance(g, x, dims, 0));
    node.setOutput(2, {compose::rsqrt(variance + epsilon(node)).cast(DType::F32)});
  }
  return compose::scaleAndShift(g, compose::normalize(g, x, dims, epsilon(node)),
                                parameter(node, 1), optionalParameter(node, 2));
}

Value rmsNorm(Node &node) {
  Value x = compose::normalizeRms(node.g, node.floatExpr(0), trailingDims(node), epsilon(node));
  Expr scale = node.floatExpr(1);
  node.setResultAs(dtypeOf(node.stored(1)), Expr(node.g, x).cast(scale.dtype()) * scale);
  return {};
}

Value lpNorm(Node &node) {
  Expr x = node.floatExpr(0);
  int64_t order = node.integer("p", 2);
  require(order == 1 || order == 2, "'p' must be 1 or 2");
  Expr norm(node.g, compose::vectorNorm(node.g, x, node.axis(rankOf(x), -1), order));
  return x / norm.equals(0).select(1, norm);
}

Value meanVarianceNorm(Node &node) {
  GraphBuilder &g = node.g;
  Expr x = node.floatExpr(0);
  Shape dims = wrapAxes(node.ints("axes", Shape{0, 2, 3}), rankOf(x));
  if (dims.empty())
    dims = identityPermutation(rankOf(x));
  llvm::sort(dims);
  Expr deviation = Expr(g, compose::variance(g, x, dims, 0)).apply<SqrtOp>();
  return (x - g.mean(x, dims)) / (deviation + node.real("epsilon", 1e-9));
}

Value localResponseNorm(Node &node) {
  GraphBuilder &g = node.g;
  Expr x = node.floatExpr(0);
  int64_t channels = extentOf(node.inputOfRank(0, 2), 1).fixed(), size = node.integer("size");
  require(size >= 1 && size <= 1024, "'size' must be from 1 to 1024");
  Shape low(rankOf(x), 0), high = low;
  low[1] = (size - 1) / 2;
  high[1] = size / 2;
  Value squares = g.pad(x * x, g.scalar(x, 0), low, high);
  Expr sum(g, g.slice(squares, 1, 0, channels));
  for (int64_t offset = 1; offset < size; ++offset)
    sum = sum + g.slice(squares, 1, offset, channels);
  Expr base = sum * (node.real("alpha", 1e-4F) / size) + node.real("bias", 1);
  return x / compose::power(base, base.like(node.real("beta", 0.75)));
}

Value softmax(GraphBuilder &g, Value x, int64_t dim) { return g.create<SoftmaxOp>(x, dim); }

Value hardmax(GraphBuilder &g, Value x, int64_t dim) {
  Value best = g.create<ArgReduceOp>(x, Reduction::Max, dim);
  return g.cast(g.compare(Comparison::Eq, best, g.iota(extentOf(x, dim), dim, rankOf(x))),
                dtypeOf(x));
}

using RowFunction = Value (*)(GraphBuilder &, Value x, int64_t dim);

Value applyToRows(Node &node, RowFunction function, Value x, int64_t opset) {
  if (opset >= 13)
    return function(node.g, x, node.axis(rankOf(x), -1));
  // Until then a row was everything from the axis on.
  int64_t dim = node.axis(rankOf(x), 1);
  Sizes rows = sizesOf(x).takeFront(dim).followedBy(sizesOf(x).dropFront(dim).count());
  return node.g.reshape(function(node.g, node.g.reshape(x, rows), dim), sizesOf(x));
}

void addRowFunction(OpTable &ops, const char *name, RowFunction function) {
  ops.add(name, [=](Node &node) { return applyToRows(node, function, node.input(0), node.opset); });
}

} // namespace

Value softmaxOf(Node &node, Value x, int64_t opset) { return applyToRows(node, softmax, x, opset); }

Value logSoftmax(GraphBuilder &g, Value x, int64_t dim) {
  Expr shifted = Expr(g, x) - g.reduce(Reduction::Max, x, dim);
  Expr isLargest = shifted.equals(0);
  Expr ties(g, g.reduce(Reduction::Sum, isLargest.cast(dtypeOf(x)), dim));
  Value others = g.reduce(Reduction::Sum, isLargest.select(0, shifted.apply<ExpOp>()), dim);
  return shifted - (ties - 1 + others).apply<Log1pOp>();
}

void addNormOps(OpTable &ops) {
  ops.add("BatchNormalization", batchNorm);
  ops.add("InstanceNormalization", instanceNorm);
  ops.add("GroupNormalization", groupNorm);
  ops.add("LayerNormalization", layerNorm);
  ops.add("RMSNormalization", rmsNorm);
  // ONNX Runtime writes this name into the standard domain.
  ops.add("SimplifiedLayerNormalization", rmsNorm);
  ops.add("LpNormalization", lpNorm);
  ops.add("MeanVarianceNormalization", meanVarianceNorm);
  ops.add("LRN", localResponseNorm);
  addRowFunction(ops, "Softmax", softmax);
  addRowFunction(ops, "LogSoftmax", logSoftmax);
  addRowFunction(ops, "Hardmax", hardmax);
}

} // namespace tcc::onnx
