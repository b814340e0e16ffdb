#include "dialect/Builder.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The zeros around a part of a tensor of `extent` along `dim`.
Value surround(TensorBuilder &b, Value part, int64_t dim, Extent start, Extent extent) {
  Sizes low = Sizes::repeat(rankOf(part), 0), high = low;
  low[dim] = start;
  high[dim] = extent - start - sizesOf(part)[dim];
  return b.pad(part, b.scalar(part, 0), low, high);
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
      indices.push_back(dim < 0 ? *next++ : b.iota(sizesOf(op)[dim], dim, rankOf(op)));
    }
    walked = sizesOf(op).permuted(resultOrder);
    extents = sizesOf(op.getInput()).permuted(indexedDims);
    indexShape = sizesOf(op);
    for (int64_t dim : resultOrder)
      if (llvm::none_of(indices, [&](Value x) { return variesAlong(x, dim); }))
        indexShape[dim] = 1;
    at = indexedDims.empty() ? std::ssize(walked) : indexedDims.front();
    auto isWalked = [&](int64_t dim) { return llvm::is_contained(resultOrder, dim); };
    Shape others = identityPermutation(rankOf(op));
    llvm::erase_if(others, isWalked);
    resultOrder.insert(resultOrder.begin() + at, others.begin(), others.end());
  }

  Value of(Value g) {
    auto around = [&](const Sizes &middle) {
      return walked.takeFront(at).followedBy(middle).followedBy(walked.dropFront(at));
    };
    Value zeros = b.broadcast(b.scalar(g, 0), around(Sizes{extents.count()}));
    Value sums =
        b.reshape(b.scatter(zeros, at, targets(), asRows(g), Reduction::Sum), around(extents));
    Shape order = inputOrder;
    order.insert(order.begin() + at, indexedDims.begin(), indexedDims.end());
    if (!llvm::is_sorted(order))
      sums = b.transpose(sums, invertPermutation(order));
    // A gather may walk just the start of a dimension.
    for (int64_t dim : inputOrder)
      if (Extent whole = extentOf(op.getInput(), dim); extentOf(sums, dim) != whole)
        sums = surround(b, sums, dim, 0, whole);
    return sums;
  }

private:
  bool variesAlong(Value index, int64_t dim) {
    int64_t own = dim - (rankOf(op) - rankOf(index));
    return own >= 0 && sizesOf(index)[own] != 1;
  }

  Value asRows(Value x) {
    Sizes shape = sizesOf(x).permuted(resultOrder), after = shape.takeBack(walked.size() - at);
    Extent count = shape.dropFront(at).dropBack(after.size()).count();
    return b.reshape(b.transpose(x, resultOrder),
                     shape.takeFront(at).followedBy(count).followedBy(after));
  }

  Value targets() {
    Value flat = b.fullInt({}, DType::I64, 0);
    for (auto [index, extent] : llvm::zip(indices, extents)) {
      Value inside = b.combine(Reduction::Min, b.combine(Reduction::Max, index, b.scalar(index, 0)),
                               b.extent(extent - 1));
      flat = b.add(b.mul(flat, b.extent(extent)), inside);
    }
    return asRows(b.broadcast(flat, indexShape));
  }

  TensorBuilder &b;
  GatherOp op;
  SmallVector<Value> indices;
  /// The input's walked and indexed dimensions, and their extents.
  Shape inputOrder, indexedDims;
  Sizes walked, extents;
  /// Where the indexed dimensions go among the walked ones: a table's gradient then has the table's
  /// own order.
  int64_t at;
  /// The result's dimensions: the walked ones, with the others at that place.
  Shape resultOrder;
  /// The result's shape, less the walked dimensions along which no index varies.
  Sizes indexShape;
};

} // namespace

Value ReshapeOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.reshape(g, sizesOf(getInput()));
}

Value TransposeOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return b.transpose(g, invertPermutation(getPermutation()));
}

Value BroadcastOp::gradient(TensorBuilder &b, unsigned operand, Value g) { return g; }

Value SliceOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  int64_t dim = getDim();
  if (getStep() > 1) {
    Sizes spread = sizesOf(g);
    spread[dim] *= getStep();
    g = b.reshape(surround(b, b.unsqueeze(g, dim + 1), dim + 1, 0, getStep()), spread);
  }
  return surround(b, g, dim, getStart(), sizesOf(getInput())[dim]);
}

Value ConcatOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Extent start = 0;
  for (Value earlier : getInputs().take_front(operand))
    start += sizesOf(earlier)[getDim()];
  return b.slice(g, getDim(), start, sizesOf(getOperand(operand))[getDim()]);
}

Value PadOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  auto negated = [](const Sizes &amounts) {
    return llvm::map_to_vector<6>(amounts, std::negate());
  };
  Value inner = b.pad(g, b.scalar(g, 0), negated(getLow()), negated(getHigh()));
  return operand == 0 ? inner : b.sub(b.sumTo(g, {}), b.sumTo(inner, {}));
}

Value GatherOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  return Scatter(b, *this).of(g);
}

} // namespace tcc
