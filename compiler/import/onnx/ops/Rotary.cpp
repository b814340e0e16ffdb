#include "compiler/import/onnx/ops/Rotary.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/ops/Attention.h"

namespace tcc::onnx {
namespace {

/// `heads` serves an input of three dimensions.
Value rotateInput(Node &node, int64_t heads, Value cosines, Value sines) {
  GraphBuilder &g = node.g;
  Value x = node.inputOfRank(0, 3, 4);
  bool merged = rankOf(x) == 3;
  x = merged ? splitHeads(g, x, heads) : x;
  int64_t rotated = node.integer("rotary_embedding_dim", 0);
  rotated = rotated == 0 ? extentOf(x, 3).fixed() : rotated;
  require(rotated > 0 && rotated % 2 == 0, "the rotated width must be even");
  Value y = rotate(g, x, g.slice(cosines, 2, 0, rotated / 2), g.slice(sines, 2, 0, rotated / 2),
                   node.flag("interleaved"));
  return merged ? mergeHeads(g, y) : y;
}

Value rotaryEmbedding(Node &node) {
  auto angles = [&](size_t i) {
    return node.has(3) ? rowsAt(node, i, node.inputOfRank(3, 2, 2)) : node.inputOfRank(i, 3, 3);
  };
  return rotateInput(node, node.integer("num_heads", 0), angles(1), angles(2));
}

/// ONNX Runtime's, which also takes the first position alone.
Value contribRotaryEmbedding(Node &node) {
  GraphBuilder &g = node.g;
  require(!node.flag("is_packed_batching"), "packed batches are not supported");
  // ONNX Runtime ignores it too.
  node.ignore("scale");
  Sizes shape = sizesOf(node.inputOfRank(0, 3, 4));
  Value positions = g.cast(node.inputOfRank(1, 0, 2), DType::I64);
  if (rankOf(positions) < 2)
    positions = g.add(g.iota(shape[shape.size() - 2], 1, 2), g.reshape(positions, {}));
  int64_t heads = node.integer("num_heads", 0), pairs = shapeOf(node.inputOfRank(2, 2, 2))[1];
  if (heads == 0 && pairs > 0)
    heads = shape.back().fixed() / (2 * pairs);
  return rotateInput(node, heads, rowsAt(node, 2, positions), rowsAt(node, 3, positions));
}

} // namespace

Value rowsAt(Node &node, size_t table, Value positions) {
  Value rows = node.inputOfRank(table, 2, 2);
  return node.g.take(rows, 0, compose::checkedIndices(node.g, positions, extentOf(rows, 0), false));
}

Value rotate(GraphBuilder &g, Value x, Value cosines, Value sines, bool interleaved) {
  int64_t width = extentOf(x, 3).fixed(), pairs = extentOf(cosines, 2).fixed();
  require(pairs > 0 && 2 * pairs <= width, "the rotated width must be at most that of a head");
  Expr cosine(g, g.unsqueeze(cosines, 1)), sine(g, g.unsqueeze(sines, 1));
  int64_t step = interleaved ? 2 : 1, pairDim = interleaved ? 4 : 3;
  Value real = g.slice(x, 3, 0, pairs, step),
        imaginary = g.slice(x, 3, interleaved ? 1 : pairs, pairs, step);
  Value turned = g.concat({g.unsqueeze(cosine * real - sine * imaginary, pairDim),
                           g.unsqueeze(sine * real + cosine * imaginary, pairDim)},
                          pairDim);
  Value y = g.reshape(turned, sizesOf(x).with(3, 2 * pairs));
  return 2 * pairs < width ? g.concat({y, g.slice(x, 3, 2 * pairs, width - 2 * pairs)}, 3) : y;
}

void addRotaryOps(OpTable &ops) {
  ops.add("RotaryEmbedding", rotaryEmbedding);
  ops.add("com.microsoft.RotaryEmbedding", contribRotaryEmbedding);
}

} // namespace tcc::onnx
