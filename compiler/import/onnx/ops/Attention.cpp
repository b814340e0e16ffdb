#include "compiler/import/onnx/ops/Attention.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/onnx/OpTable.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"

#include <cmath>

namespace tcc::onnx {
namespace {

/// Gives each head of the queries its own head of the keys or values.
Value repeatHeads(GraphBuilder &g, Value x, int64_t heads) {
  Sizes shape = sizesOf(x);
  if (shape[1] == heads || shape[1] == 1)
    return x;
  int64_t own = shape[1].fixed();
  require(own > 0 && heads % own == 0,
          "the query's heads are not a multiple of the key's and value's");
  x = g.broadcast(g.unsqueeze(x, 2), {shape[0], shape[1], heads / own, shape[2], shape[3]});
  return g.reshape(x, {shape[0], heads, shape[2], shape[3]});
}

/// Where a query may attend by position alone, or null if everywhere.
Value allowedPositions(Node &node, Extent queries, Extent keys, Extent past) {
  GraphBuilder &g = node.g;
  Value allowed;
  auto restrict = [&](Expr condition) { allowed = allowed ? condition & allowed : condition; };
  Expr key(g, g.iota(keys, 1, 2)), query = Expr(g, g.iota(queries, 0, 2)) + past;
  if (node.has(6)) {
    Expr lengths(g, g.alongDim(node.inputOfRank(6, 1, 1), 0, 4));
    restrict(key < lengths);
    query = query + lengths - queries;
  }
  if (node.flag("is_causal"))
    restrict(key <= query);
  if (int64_t reach = node.integer("left_window_size", -1); reach >= 0)
    restrict(query - key <= std::min(reach, maxElements));
  if (int64_t reach = node.integer("right_window_size", -1); reach >= 0)
    restrict(key - query <= std::min(reach, maxElements));
  return allowed;
}

/// What is added to the scores, or null.
Value attentionBias(Node &node, Expr query, Extent keys, Extent past) {
  GraphBuilder &g = node.g;
  Value never = query.like(-HUGE_VAL), bias;
  if (node.has(3)) {
    Expr mask(g, node.inputOfRank(3, 1, 4));
    bias = mask.dtype() == DType::Bool ? mask.select(0, never) : mask.cast(query.dtype());
    Sizes low = Sizes::repeat(rankOf(bias), 0), high = low;
    // A mask of one column is meant to broadcast, as in PyTorch, whose exporter writes it so.
    if (Extent columns = sizesOf(bias).back();
        columns.typical() > 1 && columns.typical() < keys.typical())
      high.back() = keys - columns;
    bias = g.pad(bias, never, low, high);
  }
  if (Value allowed = allowedPositions(node, extentOf(query, 2), keys, past))
    bias = g.where(allowed, bias ? bias : g.scalar(query, 0), never);
  return bias;
}

/// Attention in its steps, for a cap on the scores or to return one of the steps.
Value attendInSteps(Node &node, Value query, Value key, Value value, Value bias) {
  GraphBuilder &g = node.g;
  Expr scores = Expr(g, g.matmul(query, g.swapDims(key, 2, 3))) * attentionScale(node, query);
  double cap = node.real("softcap", 0);
  Expr capped = cap > 0 ? (scores / cap).apply<TanhOp>() * cap : scores;
  Value biased = maskScores(g, capped, bias);
  Value weights = g.create<SoftmaxOp>(biased, 3, /*safe=*/true);
  std::array<Value, 4> steps = {scores, capped, biased, weights};
  uint64_t step = node.integer("qk_matmul_output_mode", 0);
  require(step < steps.size(), "'qk_matmul_output_mode' must be from 0 to 3");
  node.setResult(steps[step], 3);
  return g.matmul(weights, maskValues(g, value, bias));
}

Value attention(Node &node) {
  GraphBuilder &g = node.g;
  int64_t rank = rankOf(node.inputOfRank(0, 3, 4));
  auto inHeads = [&](size_t i, Name heads) {
    Value x = node.inputOfRank(i, rank, rank);
    node.ignore(heads);
    return rank == 3 ? splitHeads(g, x, node.integer(heads)) : x;
  };
  auto withPast = [&](size_t i, size_t past) {
    Value x = inHeads(i, "kv_num_heads");
    if (node.has(past))
      x = g.concat({node.input(past), x}, 2);
    node.setResultAs(dtypeOf(node.stored(i)), x, i);
    return x;
  };
  Value query = inHeads(0, "q_num_heads");
  int64_t heads = extentOf(query, 1).fixed();
  Value key = repeatHeads(g, withPast(1, 4), heads), value = repeatHeads(g, withPast(2, 5), heads);
  Extent past = node.has(4) ? extentOf(node.input(4), 2) : 0;
  Value bias = attentionBias(node, {g, query}, extentOf(key, 2), past);

  node.ignore("softmax_precision");
  node.ignore("qk_matmul_output_mode");
  Value y = node.real("softcap", 0) > 0 || node.wants(3)
                ? attendInSteps(node, query, key, value, bias)
                : g.create<AttentionOp>(query, key, value, bias, attentionScale(node, query));
  return rank == 3 ? mergeHeads(g, y) : y;
}

Value rotaryEmbedding(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.inputOfRank(0, 3, 4);
  bool merged = rankOf(x) == 3;
  node.ignore("num_heads");
  if (merged)
    x = splitHeads(g, x, node.integer("num_heads"));
  int64_t width = extentOf(x, 3).fixed(), rotated = node.integer("rotary_embedding_dim", 0);
  rotated = rotated == 0 ? width : rotated;
  require(rotated > 0 && rotated <= width && rotated % 2 == 0,
          "the rotated width must be even, and at most that of a head");

  auto table = [&](size_t i) {
    Value rows = node.has(3) ? node.inputOfRank(i, 2, 2) : node.inputOfRank(i, 3, 3);
    if (node.has(3))
      rows = g.take(
          rows, 0, compose::checkedIndices(g, node.inputOfRank(3, 2, 2), extentOf(rows, 0), false));
    return Expr(g, g.unsqueeze(rows, 1));
  };
  Expr cosine = table(1), sine = table(2);
  bool interleaved = node.flag("interleaved");
  int64_t half = rotated / 2, step = interleaved ? 2 : 1, pairDim = interleaved ? 4 : 3;
  Value real = g.slice(x, 3, 0, half, step),
        imaginary = g.slice(x, 3, interleaved ? 1 : half, half, step);
  Value pairs = g.concat({g.unsqueeze(cosine * real - sine * imaginary, pairDim),
                          g.unsqueeze(sine * real + cosine * imaginary, pairDim)},
                         pairDim);
  Value y = g.reshape(pairs, sizesOf(g.slice(x, 3, 0, rotated)));
  if (rotated < width)
    y = g.concat({y, g.slice(x, 3, rotated, width - rotated)}, 3);
  return merged ? mergeHeads(g, y) : y;
}

} // namespace

Value splitHeads(GraphBuilder &g, Value x, int64_t heads) {
  Sizes shape = sizesOf(x);
  int64_t width = shape[2].fixed();
  require(heads > 0 && width % heads == 0, "a width of " + llvm::Twine(width) +
                                               " cannot be split into " + llvm::Twine(heads) +
                                               " heads");
  return g.swapDims(g.reshape(x, {shape[0], shape[1], heads, width / heads}), 1, 2);
}

Value mergeHeads(GraphBuilder &g, Value x) {
  Sizes shape = sizesOf(x);
  return g.reshape(g.swapDims(x, 1, 2), {shape[0], shape[2], shape[1] * shape[3]});
}

double attentionScale(Node &node, Value query) {
  double scale = node.real("scale", 0);
  return scale != 0 ? scale : 1 / std::sqrt(sizesOf(query).back().fixed());
}

void addAttentionOps(OpTable &ops) {
  ops.add("Attention", attention);
  ops.add("RotaryEmbedding", rotaryEmbedding);
}

} // namespace tcc::onnx
