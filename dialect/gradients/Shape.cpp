#include "dialect/Builder.h"
#include "dialect/HostTensor.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The most entries in a table of which elements each place collects.
constexpr int64_t largestTable = 1 << 24;

/// The zeros around a part of a tensor of `extent` along `dim`.
Value surround(TensorBuilder &b, Value part, int64_t dim, int64_t start, int64_t extent) {
  Shape low(rankOf(part), 0), high = low;
  low[dim] = start;
  high[dim] = extent - start - shapeOf(part)[dim];
  return b.pad(part, b.scalar(part, 0), low, high);
}

/// For constant targets of [..., 1, count]: which positions each of `places` collects, as
/// [..., place, slot] with -1 in the free slots. Null if that table would be too large.
Value invert(TensorBuilder &b, const HostTensor &targets, int64_t places) {
  int64_t count = targets.shape().back(), rows = targets.count() / count;
  if (product({rows, places}) > largestTable)
    return nullptr;
  std::vector<int64_t> entries = targets.toIntegers(), hits(rows * places);
  for (auto [position, entry] : llvm::enumerate(entries))
    ++hits[entry += position / count * places];
  int64_t slots = *llvm::max_element(hits);
  if (product({rows, places, slots}) > largestTable)
    return nullptr;
  std::vector<int64_t> table(hits.size() * slots, -1);
  for (auto [position, entry] : llvm::enumerate(entries))
    table[entry * slots + --hits[entry]] = position % count;
  Shape shape(targets.shape().drop_back(2));
  shape.append({places, slots});
  return b.intConstant(shape, table);
}

/// A gather as result[walked..., i] = input[walked..., target[walked..., i]], with the indexed
/// dimensions of the input as one, and the other dimensions of the result as one.
class Scatter {
public:
  Scatter(TensorBuilder &b, GatherOp op) : b(b), op(op) {
    auto next = op.getIndices().begin();
    for (auto [own, dim] : llvm::enumerate(op.getDims())) {
      if (dim >= 0 && !llvm::is_contained(resultOrder, dim)) {
        inputOrder.push_back(own);
        resultOrder.push_back(dim);
        continue;
      }
      indexedDims.push_back(own);
      indices.push_back(dim < 0 ? *next++ : b.iota(shapeOf(op)[dim], dim, rankOf(op)));
    }
    walked = permute(shapeOf(op), resultOrder);
    extents = permute(shapeOf(op.getInput()), indexedDims);
    indexShape.assign(shapeOf(op).begin(), shapeOf(op).end());
    for (int64_t dim : resultOrder)
      if (llvm::none_of(indices, [&](Value x) { return variesAlong(x, dim); }))
        indexShape[dim] = 1;
    for (int64_t dim = 0; dim < rankOf(op); ++dim)
      if (!llvm::is_contained(resultOrder, dim))
        resultOrder.push_back(dim);
  }

  Value of(Value g) {
    Shape shape = walked;
    shape.append(extents);
    Value sums = b.reshape(collect(asRows(g)), shape);
    // A gather may walk just the start of a dimension.
    for (auto [dim, own] : llvm::enumerate(inputOrder))
      sums = surround(b, sums, dim, 0, shapeOf(op.getInput())[own]);
    Shape order = inputOrder;
    order.append(indexedDims);
    return b.transpose(sums, invertPermutation(order));
  }

private:
  bool variesAlong(Value index, int64_t dim) {
    int64_t own = dim - (rankOf(op) - rankOf(index));
    return own >= 0 && shapeOf(index)[own] != 1;
  }

  /// [walked..., 1, count]
  Shape rowsShape(Dims shape) const {
    Shape rows = permute(shape, resultOrder);
    int64_t count = product(Dims(rows).drop_front(walked.size()));
    rows.truncate(walked.size());
    rows.append({1, count});
    return rows;
  }
  Value asRows(Value x) { return b.reshape(b.transpose(x, resultOrder), rowsShape(shapeOf(x))); }

  std::optional<HostTensor> knownTargets() {
    if (!llvm::all_of(indices, getConstant) || product(indexShape) > largestTable)
      return std::nullopt;
    HostTensor targets = HostTensor::allocate(DType::I64, rowsShape(indexShape));
    for (auto [index, extent] : llvm::zip(indices, extents)) {
      HostTensor known = *getConstant(index);
      Layout layout = known.layout.broadcastTo(indexShape).transposed(resultOrder);
      int64_t *target = targets.elements<int64_t>();
      for (int64_t value : known.view(layout).toIntegers()) {
        *target = *target * extent + std::clamp<int64_t>(value, 0, extent - 1);
        ++target;
      }
    }
    return targets;
  }

  Value targets() {
    Value flat = b.fullInt({}, DType::I64, 0);
    for (auto [index, extent] : llvm::zip(indices, extents)) {
      Value inside = b.combine(Reduction::Min, b.combine(Reduction::Max, index, b.scalar(index, 0)),
                               b.scalar(index, extent - 1));
      flat = b.add(b.mul(flat, extent), inside);
    }
    return asRows(b.broadcast(flat, indexShape));
  }

  Value collect(Value rows) {
    int64_t places = product(extents), rank = rankOf(rows);
    Value zero = b.scalar(rows, 0);
    std::optional<HostTensor> known = knownTargets();
    if (Value table = known ? invert(b, *known, places) : nullptr) {
      Shape shape = walked, dims = identityPermutation(rank - 1);
      llvm::append_range(shape, shapeOf(table).take_back(2));
      dims.back() = -1;
      Value terms = b.gather(b.squeeze(rows, rank - 2), table, dims, shape);
      Value isFree = b.compare(Comparison::Lt, table, b.scalar(table, 0));
      return b.reduce(Reduction::Sum, b.where(isFree, zero, terms), rank - 1);
    }
    // Without a table, every place looks at every target: as a product, if the rows share them.
    Value chosen = targets();
    int64_t count = shapeOf(chosen).back();
    if (countOf(chosen) == count && product(walked) > 1) {
      Value hits = b.compare(Comparison::Eq, b.reshape(chosen, count), b.iota(places, 0, 2));
      Value terms = b.swapDims(b.reshape(rows, {product(walked), count}), 0, 1);
      return b.swapDims(b.matmul(b.cast(hits, dtypeOf(rows)), terms), 0, 1);
    }
    Value hits = b.compare(Comparison::Eq, chosen, b.iota(places, 0, 2));
    return b.reduce(Reduction::Sum, b.where(hits, rows, zero), rank - 1);
  }

  TensorBuilder &b;
  GatherOp op;
  SmallVector<Value> indices;
  /// The input's walked and indexed dimensions, and their extents.
  Shape inputOrder, indexedDims, walked, extents;
  /// The result's dimensions, the walked ones first.
  Shape resultOrder;
  /// The result's shape, less the walked dimensions along which no index varies.
  Shape indexShape;
};

} // namespace

Value ReshapeOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.reshape(g, shapeOf(getInput()));
}

Value TransposeOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.transpose(g, invertPermutation(getPermutation()));
}

Value BroadcastOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return g; }

Value SliceOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  int64_t dim = getDim();
  if (getStep() > 1) {
    Shape spread(shapeOf(g));
    spread[dim] *= getStep();
    g = b.reshape(surround(b, b.unsqueeze(g, dim + 1), dim + 1, 0, getStep()), spread);
  }
  return surround(b, g, dim, getStart().fixed(), shapeOf(getInput())[dim]);
}

Value ConcatOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  int64_t start = 0;
  for (Value earlier : getInputs().take_front(operand))
    start += shapeOf(earlier)[getDim()];
  return b.slice(g, getDim(), start, shapeOf(getOperand(operand))[getDim()]);
}

Value PadOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  auto negated = [](Dims amounts) { return llvm::map_to_vector<6>(amounts, std::negate()); };
  Value inner = b.pad(g, b.scalar(g, 0), negated(getLow().fixed()), negated(getHigh().fixed()));
  return operand == 0 ? inner : b.sub(b.sumTo(g, {}), b.sumTo(inner, {}));
}

Value GatherOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return Scatter(b, *this).of(g);
}

} // namespace tcc
