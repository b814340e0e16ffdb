#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Statistics.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/ops/Activations.h"
#include "compiler/import/onnx/ops/Attention.h"
#include "compiler/import/onnx/ops/Products.h"
#include "compiler/import/onnx/ops/Quantization.h"
#include "compiler/import/onnx/ops/Slices.h"
#include "compiler/import/onnx/ops/Windows.h"
#include "dialect/Dialect.h"
#include "dialect/LinearOps.h"

namespace tcc::onnx {
namespace {

Expr addIfGiven(Node &node, Expr x, size_t i) { return node.has(i) ? x + node.input(i) : x; }

Value fusedMatmul(Node &node) {
  require(!node.flag("transBatchA") && !node.flag("transBatchB"),
          "transposing the batch dimensions is not supported");
  Value y = compose::matmul(node.g, transposeIf(node, "transA", node.input(0)),
                            transposeIf(node, "transB", node.input(1)));
  return node.floatExpr(0).like(y) * node.real("alpha", 1);
}

Value fusedConvolution(Node &node) {
  Expr y = addIfGiven(node, {node.g, convolution(node)}, 3);
  std::vector<double> values;
  if (node.hasAttribute("activation_params"))
    values = node.reals("activation_params");
  if (node.text("activation") == "Clip") {
    requireLength("activation_params", values.size(), 2);
    return compose::clamp(y, values[0], values[1]);
  }
  const Activation &activation = findActivation(node.text("activation"));
  requireLength("activation_params", values.size(), activation.parameters.size());
  values.resize(2);
  return activation.apply(y, values[0], values[1]);
}

double epsilon(Node &node) { return node.real("epsilon", 1e-12F); }

Value normalizeLast(Node &node, Value x, Value weight, Value bias) {
  Value y = compose::normalize(node.g, x, rankOf(x) - 1, epsilon(node));
  return compose::scaleAndShift(node.g, y, weight, bias);
}

/// The input, the skipped connection and a bias, whose sum is also output 3.
Value skipSum(Node &node, size_t bias) {
  Value sum = addIfGiven(node, Expr(node.g, node.inputOfRank(0, 1)) + node.input(1), bias);
  node.setResult(sum, 3);
  return sum;
}

Value skipRmsNorm(Node &node) {
  Value sum = skipSum(node, 3);
  return node.g.mul(compose::normalizeRms(node.g, sum, rankOf(sum) - 1, epsilon(node)),
                    node.input(2));
}

/// BERT's embeddings of words, positions and segments, summed and normalized. If `isQuantized`, the
/// five weights have their scales in inputs 8 to 12, and their zero points after those.
Value embedAndNormalize(Node &node, bool isQuantized) {
  GraphBuilder &g = node.g;
  Value words = node.inputOfRank(0, 2, 2);
  auto decoded = [&](size_t i, Value x) {
    return isQuantized ? dequantize(node, x, {i + 6, i + 11}) : g.widen(x);
  };
  auto embed = [&](size_t table, Value ids) {
    int64_t count = shapeOf(node.inputOfRank(table, 2, 2))[0];
    Value rows = isQuantized ? node.stored(table) : node.input(table);
    return decoded(table,
                   g.take(rows, 0, compose::checkedIndices(g, ids, count, /*fromEnd=*/false)));
  };
  Value positions = !isQuantized && node.has(8) ? node.input(8) : g.iota(extentOf(words, 1));
  Value sum = g.add(embed(2, words), embed(3, positions));
  if (node.has(1))
    sum = g.add(sum, embed(4, node.input(1)));

  DType dtype = isQuantized ? DType::F32 : dtypeOf(node.stored(2));
  node.setResultAs(
      dtype, normalizeLast(node, sum, decoded(5, node.stored(5)), decoded(6, node.stored(6))));
  node.setResultAs(dtype, sum, 2);
  node.ignore("mask_index_type");
  Value mask = node.has(7) ? node.inputOfRank(7, 2, 2) : g.full(sizesOf(words), DType::I32, 0);
  node.setOutput(1, {g.squeeze(g.reduce(Reduction::Sum, g.cast(mask, DType::I32), 1), 1)});
  return {};
}

/// Which keys count, from a length for each sample or from a mask of two or three dimensions.
Expr unmaskedKeys(Node &node, size_t i, Extent keys) {
  GraphBuilder &g = node.g;
  Value mask = g.cast(node.inputOfRank(i, 1, 3), DType::I64);
  if (rankOf(mask) == 1) {
    require(assumeEqual(extentOf(mask, 0), extentOf(node.input(0), 0)),
            "a mask with starts and ends is not supported");
    return Expr(g, g.iota(keys)) < g.alongDim(mask, 0, 4);
  }
  while (rankOf(mask) < 4)
    mask = g.unsqueeze(mask, 1);
  return Expr(g, mask) > 0;
}

/// `parts` are the query, key and value, in heads. The first `past` keys precede the queries.
Value attend(Node &node, std::array<Value, 3> parts, size_t maskInput, Value scoreBias,
             Extent past = 0) {
  GraphBuilder &g = node.g;
  auto [query, key, value] = parts;
  Extent keys = extentOf(key, 2);
  Expr bias(g, scoreBias ? scoreBias : g.scalar(query, 0));
  double filter = node.real("mask_filter_value", -10000);
  if (node.has(maskInput))
    bias = unmaskedKeys(node, maskInput, keys).select(bias, bias + filter);
  if (node.flag("unidirectional")) {
    // In ONNX Runtime the last query sees every key, even if there are more keys than queries.
    Expr position(g, g.iota(extentOf(query, 2), 0, 2));
    Expr lastSeen = position + past;
    if (keys != past + extentOf(query, 2))
      lastSeen = position.equals(extentOf(query, 2) - 1).select(keys, lastSeen);
    bias = (Expr(g, g.iota(keys)) <= lastSeen).select(bias, -HUGE_VAL);
  }
  return mergeHeads(g,
                    g.create<AttentionOp>(query, key, value, rankOf(bias) ? Value(bias) : Value(),
                                          attentionScale(node, query)));
}

/// Self-attention, given the product of the input with the three projections in one weight.
Value attendToSelf(Node &node, Value product, size_t maskInput, Value scoreBias) {
  GraphBuilder &g = node.g;
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer"))
    throw DefiniteError("rotary embeddings and shared caches are not supported in this op");
  Expr projected = addIfGiven(node, {g, product}, 2);
  require(rankOf(projected) == 3, "the input must have three dimensions, and the bias one");
  Shape widths = node.ints("qkv_hidden_sizes", Shape(3, extentOf(projected, 2).fixed() / 3));
  requireLength("qkv_hidden_sizes", widths.size(), 3);
  Sequence parts = splitInto(g, projected, 2, widths);
  for (Value &part : parts)
    part = splitHeads(g, part, node.integer("num_heads"));
  return attend(node, {parts[0], parts[1], parts[2]}, maskInput, scoreBias);
}

Value projectedAttention(Node &node) {
  Value product = node.g.matmul(node.inputOfRank(0, 3, 3), node.inputOfRank(1, 2, 2));
  return attendToSelf(node, product, 3, node.optionalInput(5));
}

Value multiHeadAttention(Node &node) {
  std::array<Value, 3> parts;
  int64_t start = 0;
  for (auto [i, part] : llvm::enumerate(parts)) {
    part = node.inputOfRank(i, 3, 3);
    int64_t width = extentOf(part, 2).fixed();
    if (node.has(3))
      part = node.g.add(part, node.g.slice(node.inputOfRank(3, 1, 1), 0, start, width));
    start += width;
    part = splitHeads(node.g, part, node.integer("num_heads"));
    if (i > 0)
      part = appendToPast(node, part, 5 + i, i);
  }
  return attend(node, parts, 4, node.optionalInput(5),
                node.has(6) ? extentOf(node.input(6), 2) : 0);
}

} // namespace

void addContribOps(OpTable &ops) {
  auto add = [&](const std::string &name, OpTable::Handler handler) {
    ops.add("com.microsoft." + name, std::move(handler));
  };
  add("Gelu", [](Node &node) { return node.expr(0).apply<GeluOp>(); });
  add("BiasGelu", [](Node &node) { return (node.expr(0) + node.input(1)).apply<GeluOp>(); });
  add("FastGelu",
      [](Node &node) { return compose::geluTanh(addIfGiven(node, node.floatExpr(0), 1)); });
  add("QuickGelu", [](Node &node) { return swish(node.floatExpr(0), node.real("alpha", 1.702F)); });
  add("FusedMatMul", fusedMatmul);
  add("FusedConv", fusedConvolution);
  add("SkipLayerNormalization", [](Node &node) {
    return normalizeLast(node, skipSum(node, 4), node.input(2), node.optionalInput(3));
  });
  add("SkipSimplifiedLayerNormalization", skipRmsNorm);
  add("EmbedLayerNormalization", [](Node &node) { return embedAndNormalize(node, false); });
  add("QEmbedLayerNormalization", [](Node &node) { return embedAndNormalize(node, true); });
  add("QAttention",
      [](Node &node) { return attendToSelf(node, scaledProduct(node, {3, 6}, {4, 7}), 5, {}); });
  add("Attention", projectedAttention);
  add("MultiHeadAttention", multiHeadAttention);
}

} // namespace tcc::onnx
