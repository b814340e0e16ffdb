#include "compiler/import/aten/Families.h"
#include "compiler/import/aten/ScriptFamilies.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"

#include <cmath>

namespace tcc::aten {
namespace {

/// The `mask_type` of a mask of [batch, keys], where the others are [queries, keys] or have all
/// four dimensions.
constexpr int64_t paddingMask = 1;

struct Attended {
  Value output;
  /// [batch, heads, queries, keys], if they were asked for.
  Value weights;
};

Value linear(const Call &c, Value x, llvm::StringRef weight, llvm::StringRef bias) {
  return c.g.create<LinearOp>(x, c.value(weight), c.value(bias));
}

/// True where a query may attend. Unlike other masks, a float one is not added: what is not zero
/// is hidden.
Value visibleKeys(const Call &c) {
  if (!c.has("mask"))
    return {};
  Value mask = c.value("mask");
  if (rankOf(mask) == 2 && c.has("mask_type") && c.integer("mask_type") == paddingMask)
    mask = c.g.reshape(mask, {extentOf(mask, 0), 1, 1, extentOf(mask, 1)});
  return ~Expr(c.g, c.g.cast(mask, DType::Bool));
}

Attended attend(const Call &c, std::array<Value, 3> inputs, int64_t heads, bool needsWeights) {
  GraphBuilder &g = c.g;
  Sizes shape = sizesOf(inputs[0]);
  int64_t width = c.integer("embed_dim");
  require(llvm::all_of(inputs, [](Value x) { return rankOf(x) == 3; }) && shape[2] == width,
          "the inputs must be [batch, positions, embed_dim]");
  require(heads > 0 && width > 0 && width % heads == 0, "the heads must divide embed_dim");
  for (auto [i, x] : llvm::enumerate(inputs)) {
    auto third = [&, start = i * width](const char *name) {
      return g.slice(c.value(name), 0, start, width);
    };
    Value projected = g.create<LinearOp>(x, third("qkv_weight"), third("qkv_bias"));
    x = g.swapDims(g.reshape(projected, {extentOf(x, 0), extentOf(x, 1), heads, width / heads}), 1,
                   2);
  }

  auto [query, key, value] = inputs;
  double scale = 1 / std::sqrt(static_cast<double>(width) / heads);
  Value visible = visibleKeys(c), weights, mixed;
  if (needsWeights) {
    Expr scores(g, g.mul(g.matmul(query, g.swapDims(key, 2, 3)), scale));
    weights = g.create<SoftmaxOp>(visible ? Expr(g, visible).select(scores, -INFINITY) : scores, 3);
    mixed = g.matmul(weights, value);
  } else {
    mixed = g.create<AttentionOp>(query, key, value, visible, scale);
  }
  Value merged = g.reshape(g.swapDims(mixed, 1, 2), shape);
  return {linear(c, merged, "proj_weight", "proj_bias"), weights};
}

Object multiHeadAttention(const Call &c) {
  auto [output, weights] = attend(c, {c.value("query"), c.value("key"), c.value("value")},
                                  c.integer("num_head"), c.flag("need_weights"));
  if (!weights)
    return Object::List{output, Object()};
  if (c.flag("average_attn_weights"))
    weights = c.g.squeeze(c.g.mean(weights, {1}), {1});
  return Object::List{output, weights};
}

Object encoderLayer(const Call &c) {
  GraphBuilder &g = c.g;
  auto norm = [&](Value x, const std::string &number) {
    Value normal = g.create<NormalizeOp>(x, Dims{2}, c.real("eps"));
    return g.add(g.mul(normal, c.value("norm_weight_" + number)), c.value("norm_bias_" + number));
  };
  auto residual = [&](Value x, const char *number, llvm::function_ref<Value(Value)> branch) {
    return c.flag("norm_first") ? g.add(x, branch(norm(x, number)))
                                : norm(g.add(x, branch(x)), number);
  };
  Value attended = residual(c.value("src"), "1", [&](Value x) {
    return attend(c, {x, x, x}, c.integer("num_heads"), false).output;
  });
  return residual(attended, "2", [&](Value x) {
    Value hidden = linear(c, x, "ffn_weight_1", "ffn_bias_1");
    hidden = c.flag("use_gelu") ? g.create<GeluOp>(hidden) : g.create<ReluOp>(hidden);
    return linear(c, hidden, "ffn_weight_2", "ffn_bias_2");
  });
}

} // namespace

void addTransformerOps(Table &table) {
  table.startFamily("Fused transformer layers");
  table.add("_native_multi_head_attention(query, key, value, embed_dim, num_head, qkv_weight, "
            "qkv_bias, proj_weight, proj_bias, mask=None, need_weights=True, "
            "average_attn_weights=True, mask_type=None)",
            multiHeadAttention);
  table.add("_transformer_encoder_layer_fwd(src, embed_dim, num_heads, qkv_weight, qkv_bias, "
            "proj_weight, proj_bias, use_gelu, norm_first, eps, norm_weight_1, norm_bias_1, "
            "norm_weight_2, norm_bias_2, ffn_weight_1, ffn_bias_1, ffn_weight_2, ffn_bias_2, "
            "mask=None, mask_type=None)",
            encoderLayer);
}

} // namespace tcc::aten
