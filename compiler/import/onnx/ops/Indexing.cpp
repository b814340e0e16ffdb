#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Scatter.h"
#include "compiler/import/onnx/OpTable.h"
#include "dialect/Dialect.h"

namespace tcc::onnx {
namespace {

Value indicesInto(Node &node, Value indices, Extent extent) {
  return compose::checkedIndices(node.g, indices, extent, /*fromEnd=*/true);
}

Value gather(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  int64_t dim = node.axis(rankOf(x), 0);
  Value indices = indicesInto(node, node.input(1), extentOf(x, dim));
  std::optional<Sizes> single =
      isOneElement(indices) ? g.tryEvaluateExtents(indices) : std::nullopt;
  if (!single)
    return g.take(x, dim, indices);
  // A slice is a view, which a gather is not.
  Sizes shape = sizesOf(x);
  shape.insert(shape.erase(shape.begin() + dim), rankOf(indices), 1);
  return g.reshape(g.slice(x, dim, single->front(), 1), shape);
}

Value gatherElements(Node &node) {
  Value x = node.input(0);
  int64_t dim = node.axis(rankOf(x), 0);
  Value indices = indicesInto(node, node.inputOfRank(1, rankOf(x), rankOf(x)), extentOf(x, dim));
  return compose::gatherElements(node.g, x, dim, indices);
}

/// Input 1 holds rows of coordinates, which index the dimensions of `x` from `first` on.
llvm::SmallVector<Value> coordinatesInto(Node &node, Value x, int64_t first) {
  Value rows = node.inputOfRank(1, first + 1);
  int64_t last = rankOf(rows) - 1, count = extentOf(rows, last).fixed();
  require(count >= 1 && count <= rankOf(x) - first, "indices of " + sizesOf(rows).format() +
                                                        " do not fit a tensor of " +
                                                        sizesOf(x).format());
  llvm::SmallVector<Value> coordinates;
  for (int64_t i = 0; i < count; ++i) {
    Value column = node.g.squeeze(node.g.slice(rows, last, i, 1), last);
    coordinates.push_back(indicesInto(node, column, extentOf(x, first + i)));
  }
  return coordinates;
}

Value gatherSlices(Node &node) {
  Value x = node.input(0);
  int64_t batchRank = node.integer("batch_dims", 0);
  require(batchRank >= 0 && batchRank < rankOf(x), "'batch_dims' is out of range");
  llvm::SmallVector<Value> indices = coordinatesInto(node, x, batchRank);
  Sizes shape = sizesOf(indices.front()), indexShape = shape;
  Shape dims = identityPermutation(batchRank);
  require(assumeEqual(shape.takeFront(batchRank), sizesOf(x).takeFront(batchRank)),
          "the batch dimensions of the data and the indices differ");
  dims.append(indices.size(), -1);
  for (Extent extent : sizesOf(x).dropFront(dims.size())) {
    dims.push_back(shape.size());
    shape.push_back(extent);
    indexShape.push_back(1);
  }
  for (Value &index : indices)
    index = node.g.reshape(index, indexShape);
  return node.g.gather(x, indices, dims, shape);
}

/// Scatters input 2 into input 0, as the attribute "reduction" says.
Value scatter(Node &node,
              llvm::function_ref<Value(Value x, Value updates, std::optional<Reduction>)> write) {
  auto reduction = node.choice<std::optional<Reduction>>("reduction", {{"none", std::nullopt},
                                                                       {"add", Reduction::Sum},
                                                                       {"mean", Reduction::Sum},
                                                                       {"mul", Reduction::Product},
                                                                       {"max", Reduction::Max},
                                                                       {"min", Reduction::Min}});
  Expr x = node.expr(0), updates = node.expr(2);
  if (node.text("reduction", "none") != "mean")
    return write(x, updates, reduction);

  // The old value counts as one of those that are averaged.
  DType wide = isFloat(x.dtype()) ? x.dtype() : DType::I64;
  auto ones = [&](Value like) { return node.g.full(sizesOf(like), wide, 1); };
  Expr sum(node.g, write(x.cast(wide), updates.cast(wide), reduction));
  Expr count(node.g, write(ones(x), ones(updates), reduction));
  return isFloat(wide) ? sum / count : compose::floorDivide(sum, count).cast(x.dtype());
}

Value scatterElements(Node &node) {
  Sizes shape = sizesOf(node.stored(0));
  int64_t dim = node.axis(shape.size(), 0);
  Value indices = indicesInto(node, node.input(1), shape[dim]);
  return scatter(node, [&](Value x, Value updates, std::optional<Reduction> reduction) {
    return compose::scatterElements(node.g, x, dim, indices, updates, reduction);
  });
}

Value scatterSlices(Node &node) {
  llvm::SmallVector<Value> indices = coordinatesInto(node, node.stored(0), 0);
  return scatter(node, [&](Value x, Value updates, std::optional<Reduction> reduction) {
    return compose::scatterSlices(node.g, x, indices, updates, reduction);
  });
}

/// Writes a run of positions, which starts at another place in each sample, into a cache.
Value scatterIntoCache(Node &node) {
  GraphBuilder &g = node.g;
  Value cache = node.inputOfRank(0, 2);
  int64_t rank = rankOf(cache), dim = node.axis(rank, -2), extent = shapeOf(cache)[dim];
  Value update = node.inputOfRank(1, rank, rank);
  int64_t length = shapeOf(update)[dim];
  require(dim > 0 && length <= extent, "the update does not fit the cache");
  Expr start(g, node.has(2) ? g.alongDim(node.inputOfRank(2, 1, 1), 0, rank)
                            : g.fullInt({}, DType::I64, 0));
  Expr offset = Expr(g, g.iota(extent, dim, rank)) - start;
  if (node.choose("mode", {"linear", "circular"}))
    offset = compose::floorRemainder(offset, offset.like(extent));
  else
    g.checkAtRunTime((start < 0) | (start > extent - length), "an update lies beyond the cache");
  Shape dims = identityPermutation(rank);
  dims[dim] = -1;
  Value moved = g.gather(update, Value(offset), dims, sizesOf(cache));
  return ((offset >= 0) & (offset < length)).select(moved, cache);
}

Value reverseSequence(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.inputOfRank(0, 2);
  int64_t rank = rankOf(x), batch = node.axis(2, 1, "batch_axis"),
          time = node.axis(2, 0, "time_axis");
  require(batch != time, "the batch and time axes must differ");
  Expr length(g, g.alongDim(node.inputOfRank(1, 1, 1), batch, rank));
  g.checkAtRunTime((length < 0) | (length > extentOf(x, time)),
                   "a sequence length is out of range");
  Expr step(g, g.iota(extentOf(x, time), time, rank));
  Shape dims = identityPermutation(rank);
  dims[time] = -1;
  return g.gather(x, Value((step < length).select(length - step - 1, step)), dims, sizesOf(x));
}

Value oneHot(Node &node) {
  GraphBuilder &g = node.g;
  Expr indices = node.expr(0).cast(DType::I64);
  Extent classes = g.measure(g.reshape(node.expr(1).cast(DType::I64), {}));
  require(assumeAtMost(1, classes) && assumeAtMost(classes, maxElements),
          "the depth is out of range");
  int64_t rank = rankOf(indices) + 1, dim = node.axis(rank, -1);
  Expr wrapped(g, g.unsqueeze((indices < 0).select(indices + classes, indices), dim));
  Value values = g.reshape(node.input(2), 2);
  Value result = wrapped.equals(g.iota(classes, dim, rank))
                     .select(g.slice(values, 0, 1, 1), g.slice(values, 0, 0, 1));
  node.setResultAs(dtypeOf(node.stored(2)), result);
  return {};
}

} // namespace

void addIndexOps(OpTable &ops) {
  ops.add("Gather", gather);
  ops.add("GatherElements", gatherElements);
  ops.add("GatherND", gatherSlices);
  ops.add("Scatter", scatterElements);
  ops.add("ScatterElements", scatterElements);
  ops.add("ScatterND", scatterSlices);
  ops.add("TensorScatter", scatterIntoCache);
  ops.add("ReverseSequence", reverseSequence);
  ops.add("OneHot", oneHot);
}

} // namespace tcc::onnx
