#include "compiler/transforms/KeyBounds.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Liberties.h"
#include "dialect/LinearOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// Up to here, a chain keeps whole rows of scores in cache.
constexpr int64_t mostChainedKeys = 512;

/// `x` as it was before it was widened from a 16-bit float, if it was.
Value beforeWidening(TensorBuilder &b, Value x) {
  Operation *op = x.getDefiningOp();
  if (isa_and_nonnull<CastOp>(op) && dtypeOf(x) == DType::F32 &&
      llvm::is_contained({DType::F16, DType::BF16}, dtypeOf(op->getOperand(0))))
    return op->getOperand(0);
  Value input = isView(op) ? beforeWidening(b, op->getOperand(0)) : x;
  return dtypeOf(input) == dtypeOf(x) ? x : b.rebuildAs(typeLike(input, sizesOf(x)), op, input);
}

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

Extent rowsOf(Value x) { return extentOf(x, rankOf(x) - 2); }

} // namespace

bool attendsToManyKeys(Operation *attention) {
  return rowsOf(attention->getOperand(1)).most() > mostChainedKeys &&
         rowsOf(attention->getOperand(0)).most() >= 2 * StreamedAttentionOp::fewestQueries;
}

Value streamAttention(TensorBuilder &b, Operation *op) {
  if (!isa<AttentionOp, CausalAttentionOp>(op) || llvm::any_of(op->getOperands(), isEmpty))
    return nullptr;
  Value query = op->getOperand(0), key = op->getOperand(1), value = op->getOperand(2);
  Value mask = op->getNumOperands() > 3 ? op->getOperand(3) : nullptr;
  Sizes result = sizesOf(op->getResult(0));
  bool readsCache = findState(key) && findState(value);
  if (!(readsCache || attendsToManyKeys(op)) || !result.back().isFixed() ||
      !sizesOf(query).back().isFixed())
    return nullptr;

  // The bounds may vary along dimensions that only the mask has.
  query = b.broadcast(query, result.dropBack().followedBy(sizesOf(query).back()));
  if (isa<CausalAttentionOp>(op))
    mask = causalMask(b, query, key);
  auto [remainingMask, bounds] = KeyBounds::of(b, mask, rowsOf(key), isExact(op));
  // Clearing the hidden values of a cache would take a pass over all of it.
  mask = readsCache || isa<CausalAttentionOp>(op) ? nullptr : mask;
  if (readsCache)
    std::tie(key, value) = std::pair{beforeWidening(b, key), beforeWidening(b, value)};

  Value keys = beforeRepeating(key), values = beforeRepeating(value);
  if (keys && values && sizesOf(keys).dropBack(2) == sizesOf(values).dropBack(2) &&
      sizesOf(key).dropBack(2) == result.dropBack(2)) {
    Sizes groups = sizesOf(keys).takeBack(4).takeFront(2);
    std::tie(key, value) = std::pair(keys, values);
    for (Value *x : {&query, &mask, &remainingMask, &bounds})
      *x = splitHeads(b, *x, groups);
  }
  Value streamed =
      b.create<StreamedAttentionOp>(query, key, maskValues(b, value, mask), remainingMask, bounds,
                                    op->getAttrOfType<FloatAttr>("scale").getValueAsDouble());
  return b.reshape(streamed, result);
}

Value unstreamAttention(TensorBuilder &b, Operation *op) {
  auto streamed = dyn_cast<StreamedAttentionOp>(op);
  if (!streamed)
    return nullptr;
  Value query = streamed.getQuery(), key = b.cast(streamed.getKey(), dtypeOf(query));
  Value value = b.cast(streamed.getValue(), dtypeOf(query));
  Value mask =
      KeyBounds{streamed.getMask(), streamed.getBounds()}.join(b, sizesOf(key).takeBack(2).front());
  return b.create<AttentionOp>(query, key, value, mask, streamed.getScale());
}

} // namespace tcc
