#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Einsum.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Statistics.h"
#include "compiler/import/compose/Training.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"

#include <cmath>

namespace tcc::aten {
namespace {

Value operandAt(const Call &c, size_t index) { return c.all()[index].asTensor().read(); }

Value matrixProduct(const Call &c) {
  return compose::matmul(c.g, operandAt(c, 0), operandAt(c, 1));
}

Value addProduct(const Call &c, Value a, Value b) {
  return compose::gemm(c.g, a, b, c.value("self"), c.real("alpha"), c.real("beta"));
}

Value addMatrixProduct(const Call &c) { return addProduct(c, operandAt(c, 1), operandAt(c, 2)); }

Value linear(const Call &c) {
  Value x = c.value("self"), weight = c.value("weight"), bias = c.valueAs("bias", dtypeOf(x));
  if (rankOf(weight) == 2 && (!bias || sizesOf(bias) == sizesOf(weight).takeFront(1)))
    return c.g.create<LinearOp>(x, weight, bias);
  return compose::gemm(c.g, x, rankOf(weight) == 2 ? c.g.swapDims(weight, 0, 1) : weight, bias, 1,
                       1);
}

Value bilinear(const Call &c) {
  Value y = compose::einsum(c.g, "...i,oij,...j->...o",
                            {c.value("input1"), c.value("weight"), c.value("input2")});
  return compose::scaleAndShift(c.g, y, {}, c.valueAs("bias", dtypeOf(y)));
}

/// What `bilinear` decomposes to: a sum of products of three tensors with dimensions put in.
Value trilinear(const Call &c) {
  int64_t rank = c.self().rank() + c.ints("expand1").size();
  require(rank <= maxRank, "the tensors have too many dimensions");
  auto lettersWithout = [&](llvm::StringRef name) {
    std::string letters;
    Shape missing = wrapDims(c.ints(name), rank);
    for (int64_t dim = 0; dim < rank; ++dim)
      if (!llvm::is_contained(missing, dim))
        letters += static_cast<char>('a' + dim);
    return letters;
  };
  return compose::einsum(c.g,
                         lettersWithout("expand1") + "," + lettersWithout("expand2") + "," +
                             lettersWithout("expand3") + "->" + lettersWithout("sumdim"),
                         {c.value("i1"), c.value("i2"), c.value("i3")});
}

Object einsum(const Call &c) {
  DType dtype = resultType(c["tensors"].asList());
  llvm::SmallVector<Value> operands;
  for (const Tensor &tensor : c.tensors("tensors"))
    operands.push_back(toValue(c.g, tensor, dtype));
  return c.result(compose::einsum(c.g, c.string("equation"), operands), dtype);
}

Value contract(GraphBuilder &g, Value a, Value b, Dims dimsOfA, Dims dimsOfB) {
  require(dimsOfA.size() == dimsOfB.size(), "both tensors must give as many dimensions to sum");
  std::string left, right;
  for (int64_t dim = 0; dim < rankOf(a); ++dim)
    left += static_cast<char>('A' + dim);
  for (int64_t dim = 0; dim < rankOf(b); ++dim)
    right += static_cast<char>('a' + dim);
  require(dimsOfA.empty() || (rankOf(a) > 0 && rankOf(b) > 0), "a scalar has no dimension to sum");
  for (auto [ofA, ofB] : llvm::zip(dimsOfA, dimsOfB))
    right[wrapDim(ofB, rankOf(b))] = left[wrapDim(ofA, rankOf(a))];
  return compose::einsum(g, left + "," + right, {a, b});
}

Object outer(const Call &c) {
  return c.invoke("mul", {c.invoke("unsqueeze", {c["self"], 1}), c["vec2"]});
}

Value cross(const Call &c) {
  const Sizes &shape = c.self().sizes();
  int64_t dim = c.has("dim") ? c.dim() : llvm::find(shape, 3) - shape.begin();
  require(dim < shape.size() && shape[dim] == 3, "a cross product needs a dimension of size 3");
  auto turned = [&](llvm::StringRef name, int64_t by) {
    return c.g.take(c.value(name), dim, c.g.intConstant({3}, {by, (by + 1) % 3, (by + 2) % 3}));
  };
  return Expr(c.g, turned("self", 1)) * turned("other", 2) -
         Expr(c.g, turned("self", 2)) * turned("other", 1);
}

/// Gives each group of query heads its own copy of a key or value head.
Value repeatHeads(GraphBuilder &g, Value x, Value query) {
  if (rankOf(x) < 3 || rankOf(query) < 3)
    return x;
  int64_t dim = rankOf(x) - 3;
  Extent heads = extentOf(x, dim);
  std::optional<Extent> copies = exactDiv(extentOf(query, rankOf(query) - 3), heads);
  return heads != 1 && copies && *copies != 0 ? compose::repeatEach(g, x, dim, *copies) : x;
}

Value attention(const Call &c) {
  GraphBuilder &g = c.g;
  Value query = c.value("query");
  Value key = repeatHeads(g, c.value("key"), query),
        value = repeatHeads(g, c.value("value"), query);
  require(rankOf(query) >= 2 && rankOf(key) >= 2, "queries and keys must be matrices at least");
  Value mask;
  if (c.has("attn_mask"))
    mask = c.tensor("attn_mask").dtype() == DType::Bool ? c.value("attn_mask")
                                                        : c.valueAs("attn_mask", dtypeOf(query));
  double scale = c.has("scale") ? c.real("scale") : 1 / std::sqrt(sizesOf(query).back().fixed());
  double p = c.real("dropout_p");
  if (p != 0)
    compose::requireTraining(g, "attention with dropout");
  bool dropsNothing = p == 0 || !g.step;
  if (c.flag("is_causal")) {
    if (!mask && dropsNothing)
      return g.create<CausalAttentionOp>(query, key, value, scale);
    Expr past(g, causalMask(g, query, key));
    mask = !mask ? past : past.select(mask, dtypeOf(mask) == DType::Bool ? 0 : -INFINITY);
  }
  if (dropsNothing)
    return g.create<AttentionOp>(query, key, value, mask, scale);
  Expr scores = Expr(g, g.matmul(query, g.swapDims(key, rankOf(key) - 2, rankOf(key) - 1))) * scale;
  Value weights =
      g.create<SoftmaxOp>(maskScores(g, scores, mask), rankOf(scores) - 1, /*safe=*/true);
  return g.matmul(compose::dropout({g, weights}, p), maskValues(g, value, mask));
}

Value distances(const Call &c) {
  Value a = c.value("x1"), b = c.value("x2");
  Value gaps = c.g.sub(c.g.unsqueeze(a, rankOf(a) - 1), c.g.unsqueeze(b, rankOf(b) - 2));
  int64_t last = rankOf(gaps) - 1;
  return c.g.squeeze(compose::vectorNorm(c.g, gaps, {last}, c.has("p") ? c.real("p") : 2), {last});
}

Value cosineSimilarity(const Call &c) {
  Object::List pair = c.invoke("broadcast_tensors", {Object::List{c["x1"], c["x2"]}}).asList();
  Shape dims = wrapDims({c.integer("dim")}, pair[0].asTensor().rank());
  auto unit = [&](const Object &tensor) {
    Expr x(c.g, toValue(c.g, tensor, floatType(resultType(pair))));
    return x / Expr(c.g, compose::vectorNorm(c.g, x, dims, 2)).apply<MaximumOp>(c.real("eps"));
  };
  Expr first = unit(pair[0]);
  return c.g.squeeze(c.g.reduce(Reduction::Sum, first * unit(pair[1]), dims), dims);
}

} // namespace

void addLinearOps(Table &table) {
  table.startFamily("Matrix products and attention");
  table.add("linear(self, weight, bias=None)", linear);
  table.add("matmul|linalg_matmul|vdot(self, other)", matrixProduct);
  table.add("mm|bmm(self, mat2)", matrixProduct);
  table.add("mv(self, vec)", matrixProduct);
  table.add("dot(self, tensor)", matrixProduct);
  table.add("addmm(self, mat1, mat2, beta=1, alpha=1)", addMatrixProduct);
  table.add("addmv(self, mat, vec, beta=1, alpha=1)", addMatrixProduct);
  table.add("baddbmm(self, batch1, batch2, beta=1, alpha=1)", addMatrixProduct);
  table.add("addr(self, vec1, vec2, beta=1, alpha=1)", [](const Call &c) {
    return addProduct(c, c.g.unsqueeze(c.value("vec1"), 1), c.g.unsqueeze(c.value("vec2"), 0));
  });
  table.add("outer|ger(self, vec2)", outer);
  table.add("inner(self, other)", [](const Call &c) {
    return contract(c.g, c.value("self"), c.value("other"), {-1}, {-1});
  });
  table.add("tensordot(self, other, dims_self, dims_other)", [](const Call &c) {
    return contract(c.g, c.value("self"), c.value("other"), c.ints("dims_self"),
                    c.ints("dims_other"));
  });
  table.add("einsum(equation, tensors, path=None)", einsum);
  table.add("bilinear(input1, input2, weight, bias=None)", bilinear);
  table.add("_trilinear(i1, i2, i3, expand1, expand2, expand3, sumdim, unroll_dim=1)", trilinear);
  table.add("cross(self, other, dim=None)", cross);
  table.add("linalg_cross(self, other, dim=-1)", cross);
  table.add("linalg_vecdot(x, y, dim=-1)", [](const Call &c) {
    return c.invoke("sum", {c.invoke("mul", {c["x"], c["y"]}), c["dim"]});
  });

  table.add("scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0, "
            "is_causal=False, scale=None, enable_gqa=False)",
            attention);
  table.add("_scaled_dot_product_flash_attention_for_cpu(query, key, value, dropout_p=0, "
            "is_causal=False, attn_mask=None, scale=None)",
            [](const Call &c) { return Object::List{attention(c), {}}; });

  table.startFamily("Distances");
  table.add("cdist|_cdist_forward(x1, x2, p=2, compute_mode=None)", distances);
  table.add("_euclidean_dist(x1, x2)", distances);
  table.add("cosine_similarity(x1, x2, dim=1, eps=1e-08)", cosineSimilarity);
  table.add("pairwise_distance(x1, x2, p=2, eps=1e-06, keepdim=False)", [](const Call &c) {
    Object gaps = c.invoke("add", {c.invoke("sub", {c["x1"], c["x2"]}), c["eps"]});
    return c.invoke("norm", {gaps, c["p"], -1, c["keepdim"]});
  });
  table.add("dist(self, other, p=2)", [](const Call &c) {
    return c.invoke("norm", {c.invoke("sub", {c["self"], c["other"]}), c["p"]});
  });
}

} // namespace tcc::aten
