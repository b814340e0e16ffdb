#include "compiler/import/onnx/ops/Attention.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/ops/Rotary.h"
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
    return appendToPast(node, inHeads(i, "kv_num_heads"), past, i, dtypeOf(node.stored(i)));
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

/// ONNX Runtime would write the new rows into the middle of a padded or preallocated cache.
void requireFullRows(Node &node, Extent keys) {
  GraphBuilder &g = node.g;
  auto differs = [&](size_t i, Extent wanted) {
    return ~Expr(g, g.cast(node.stored(i), DType::I64)).equals(wanted);
  };
  for (Value failed : {differs(5, keys - 1), differs(6, keys)})
    g.checkAtRunTime(failed, "the length of a sequence is not that of its past and its new tokens; "
                             "padding is not supported here");
}

Value groupQueryAttention(Node &node) {
  GraphBuilder &g = node.g;
  int64_t heads = node.integer("num_heads"), shared = node.integer("kv_num_heads");
  require(heads > 0 && shared > 0 && std::max(heads, shared) <= maxElements,
          "it needs positive numbers of heads");
  Value query = node.inputOfRank(0, 3, 3), key, value;
  if (node.has(1)) {
    key = splitHeads(g, node.inputOfRank(1, 3, 3), shared);
    value = splitHeads(g, node.inputOfRank(2, 3, 3), shared);
    query = splitHeads(g, query, heads);
  } else {
    Value all = splitHeads(g, query, heads + 2 * shared);
    query = g.slice(all, 1, 0, heads);
    key = g.slice(all, 1, heads, shared);
    value = g.slice(all, 1, heads + shared, shared);
  }
  Extent past = node.has(3) ? extentOf(node.inputOfRank(3, 4, 4), 2) : 0,
         queries = extentOf(query, 2);
  bool interleaved = node.flag("rotary_interleaved");
  if (node.flag("do_rotary")) {
    Value positions =
        node.has(9) ? node.inputOfRank(9, 2, 2) : Expr(g, g.iota(queries, 1, 2)) + past;
    Value cosine = rowsAt(node, 7, positions), sine = rowsAt(node, 8, positions);
    query = rotate(g, query, cosine, sine, interleaved);
    key = rotate(g, key, cosine, sine, interleaved);
  }
  key = repeatHeads(g, appendToPast(node, key, 3, 1), heads);
  value = repeatHeads(g, appendToPast(node, value, 4, 2), heads);
  Extent keys = extentOf(key, 2);
  requireFullRows(node, keys);

  Expr column(g, g.iota(keys, 1, 2)), position = Expr(g, g.iota(queries, 0, 2)) + past;
  Expr allowed = column <= position;
  if (int64_t window = node.integer("local_window_size", -1); window >= 0)
    allowed = allowed & (position - column < std::min(window, maxElements));
  Value added = node.has(10) ? g.slice(node.inputOfRank(10, 4, 4), 3, 0, keys) : g.scalar(query, 0);
  Value bias = g.where(allowed, added, g.scalar(query, -HUGE_VAL));
  require(node.integer("smooth_softmax", 0) <= 0 && node.integer("qk_output", 0) == 0 &&
              node.flag("causal", true),
          "only causal attention with the plain softmax is supported in this op");
  return mergeHeads(
      g, node.real("softcap", 0) > 0
             ? attendInSteps(node, query, key, value, bias)
             : g.create<AttentionOp>(query, key, value, bias, attentionScale(node, query)));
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

Value appendToPast(Node &node, Value x, size_t past, size_t present, std::optional<DType> dtype) {
  if (node.has(past))
    x = node.g.concat({node.input(past), x}, 2);
  node.setResultAs(dtype.value_or(dtypeOf(node.stored(0))), x, present);
  return x;
}

double attentionScale(Node &node, Value query) {
  double scale = node.real("scale", 0);
  return scale != 0 ? scale : 1 / std::sqrt(sizesOf(query).back().fixed());
}

void addAttentionOps(OpTable &ops) {
  ops.add("Attention", attention);
  ops.add("com.microsoft.GroupQueryAttention", groupQueryAttention);
}

} // namespace tcc::onnx
