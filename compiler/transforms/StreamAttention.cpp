#include "compiler/transforms/Rewrite.h"
#include "dialect/LinearOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// Up to here, a chain keeps whole rows of scores in cache.
constexpr int64_t mostChainedKeys = 512;
/// The kernel's vectors run along the queries.
constexpr int64_t fewestQueries = 16;

/// If each head of `x` was repeated for a group of query heads: `x` with the groups and their
/// members as two dimensions, which is a view.
Value beforeRepeating(Value x) {
  auto merge = x.getDefiningOp<ReshapeOp>();
  auto repeat = merge ? merge.getInput().getDefiningOp<BroadcastOp>() : nullptr;
  if (!repeat || rankOf(x) < 3 || rankOf(repeat) != rankOf(x) + 1)
    return nullptr;
  Sizes split = sizesOf(repeat), merged = sizesOf(x);
  bool fits = split.dropBack(4) == merged.dropBack(3) && split.takeBack(2) == merged.takeBack(2);
  return fits ? repeat : nullptr;
}

/// Splits the heads of a query or a mask as `groups` has them.
Value splitHeads(TensorBuilder &b, Value x, const Sizes &groups) {
  if (!x || rankOf(x) < 3)
    return x;
  Sizes shape = sizesOf(x), heads = shape.takeBack(3).front() == 1 ? Sizes{1, 1} : groups;
  return b.reshape(x, shape.dropBack(3).followedBy(heads).followedBy(shape.takeBack(2)));
}

} // namespace

Value streamAttention(TensorBuilder &b, Operation *op) {
  if (!isa<AttentionOp, CausalAttentionOp>(op) || llvm::any_of(op->getOperands(), isEmpty))
    return nullptr;
  Value query = op->getOperand(0), key = op->getOperand(1), value = op->getOperand(2);
  Value mask = op->getNumOperands() > 3 ? op->getOperand(3) : nullptr;
  Sizes result = sizesOf(op->getResult(0));
  auto rowsOf = [](Value x) { return extentOf(x, rankOf(x) - 2); };
  if (rowsOf(key).most() <= mostChainedKeys || rowsOf(query).most() < fewestQueries ||
      !result.back().isFixed() || !sizesOf(query).back().isFixed())
    return nullptr;

  Value keys = beforeRepeating(key), values = beforeRepeating(value);
  if (keys && values && sizesOf(keys).dropBack(2) == sizesOf(values).dropBack(2) &&
      sizesOf(key).dropBack(2) == result.dropBack(2)) {
    Sizes groups = sizesOf(keys).takeBack(4).takeFront(2);
    std::tie(query, key, value, mask) =
        std::tuple(splitHeads(b, query, groups), keys, values, splitHeads(b, mask, groups));
  }
  value = maskValues(b, value, mask);
  return b.reshape(
      b.create<StreamedAttentionOp>(query, key, value, mask,
                                    op->getAttrOfType<FloatAttr>("scale").getValueAsDouble(),
                                    isa<CausalAttentionOp>(op)),
      result);
}

Value unstreamAttention(TensorBuilder &b, Operation *op) {
  auto streamed = dyn_cast<StreamedAttentionOp>(op);
  if (!streamed)
    return nullptr;
  Value query = streamed.getQuery(), key = streamed.getKey();
  Value mask = streamed.getCausal() ? causalMask(b, query, key) : streamed.getMask();
  return b.create<AttentionOp>(query, key, streamed.getValue(), mask, streamed.getScale());
}

} // namespace tcc
