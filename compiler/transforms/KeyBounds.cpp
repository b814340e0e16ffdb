#include "compiler/transforms/KeyBounds.h"

#include "compiler/transforms/Rewrite.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// Models hide a key by adding the lowest float, and no score comes near this.
constexpr double hidingGap = 1e30;

/// Skips the views that add nothing to broadcasting.
Value beforeBroadcasts(Value x) {
  while (isa_and_nonnull<BroadcastOp, ReshapeOp>(x.getDefiningOp())) {
    Value input = x.getDefiningOp()->getOperand(0);
    if (x.getDefiningOp<ReshapeOp>() &&
        (rankOf(input) > rankOf(x) || sizesOf(x).takeBack(rankOf(input)) != sizesOf(input)))
      break;
    x = input;
  }
  return x;
}

bool isSameForAllKeys(Value x) { return rankOf(x) == 0 || sizesOf(x).back() == 1; }

/// Finds the keys that a mask lets through, if it shows them to be neighbours.
class Interval {
public:
  Interval(TensorBuilder &b, Extent keys)
      : first(b.extent(0)), end(b.extent(keys)), b(b), keys(keys) {}

  bool restrictTo(Value mask) {
    mask = beforeBroadcasts(mask);
    if (auto where = mask.getDefiningOp<WhereOp>())
      return getSplat(beforeBroadcasts(where.getIfTrue())) == 0 &&
             getSplat(beforeBroadcasts(where.getIfFalse())) == -INFINITY &&
             restrictTo(where.getCondition());
    if (auto both = mask.getDefiningOp<AndOp>())
      return restrictTo(both.getLhs()) && restrictTo(both.getRhs());
    if (auto compare = mask.getDefiningOp<CompareOp>())
      return restrictBy(compare);
    return getSplat(mask) == (dtypeOf(mask) == DType::Bool ? 1 : 0);
  }

  Value first, end;

private:
  /// The number that `x` counts up from, along the keys.
  std::optional<Extent> startOfCount(Value x) const {
    if (rankOf(x) == 0 || sizesOf(x).back() != keys || sizesOf(x).count() != keys)
      return std::nullopt;
    if (auto range = x.getDefiningOp<RangeOp>())
      return range.getStart();
    std::optional<HostTensor> constant = getConstantView(x);
    if (!constant)
      return std::nullopt;
    std::vector<int64_t> numbers = constant->toIntegers();
    for (auto [i, number] : llvm::enumerate(numbers))
      if (std::abs(number) > maxElements || number != numbers.front() + i)
        return std::nullopt;
    return numbers.front();
  }

  bool restrictBy(CompareOp compare) {
    Value position = beforeBroadcasts(compare.getLhs()), limit = beforeBroadcasts(compare.getRhs());
    Comparison predicate = compare.getPredicate();
    bool isUpper = predicate == Comparison::Lt || predicate == Comparison::Le;
    if (!isSameForAllKeys(limit)) {
      std::swap(position, limit);
      isUpper = !isUpper;
    }
    std::optional<Extent> start =
        dtypeOf(limit) == DType::I64 ? startOfCount(position) : std::nullopt;
    if (!start || !isSameForAllKeys(limit) || predicate == Comparison::Eq ||
        predicate == Comparison::Ne)
      return false;
    bool isStrict = predicate == Comparison::Lt || predicate == Comparison::Gt;
    // Clamped first, no limit can overflow.
    limit = b.combine(Reduction::Max, limit, b.extent(*start - 1));
    limit = b.combine(Reduction::Min, limit, b.extent(*start + keys));
    limit = b.add(limit, b.extent(int64_t{isUpper != isStrict} - *start));
    Value &bound = isUpper ? end : first;
    bound = b.combine(isUpper ? Reduction::Min : Reduction::Max, bound, limit);
    return true;
  }

  TensorBuilder &b;
  Extent keys;
};

Value pairUp(TensorBuilder &b, Value first, Value end) {
  Sizes shape = *broadcastSizes(*broadcastSizes(sizesOf(first), sizesOf(end)), 1);
  return b.concat({b.broadcast(first, shape), b.broadcast(end, shape)}, shape.size() - 1);
}

Value searchBounds(TensorBuilder &b, Value mask, Extent keys, bool isExact) {
  int64_t last = rankOf(mask) - 1;
  Value visible = visibleKeys(b, mask);
  if (dtypeOf(mask) != DType::Bool && !isExact) {
    Value gap = b.sub(b.reduce(Reduction::Max, mask, last), mask);
    visible = b.where(b.compare(Comparison::Gt, gap, b.scalar(mask, hidingGap)),
                      b.scalar(visible, 0), visible);
  }
  Value position = b.cast(b.iota(keys), DType::I32);
  auto outermost = [&](Reduction kind, Value candidates, double none) {
    return b.cast(b.reduce(kind, b.where(visible, candidates, b.scalar(position, none)), last),
                  DType::I64);
  };
  Value first = outermost(Reduction::Min, position, INT32_MAX);
  return pairUp(b, first, outermost(Reduction::Max, b.add(position, 1), 0));
}

} // namespace

KeyBounds KeyBounds::of(TensorBuilder &b, Value mask, Extent keys, bool isExact) {
  if (!mask)
    return {};
  if (Interval interval(b, keys); interval.restrictTo(mask))
    return {nullptr, pairUp(b, interval.first, interval.end)};
  Value own = beforeBroadcasts(mask);
  bool variesByKey = rankOf(own) > 0 && sizesOf(own).back() == keys;
  return {mask, variesByKey ? searchBounds(b, own, keys, isExact) : nullptr};
}

Value KeyBounds::join(TensorBuilder &b, Extent keys) const {
  if (!bounds)
    return mask;
  auto bound = [&](int64_t index) { return b.slice(bounds, rankOf(bounds) - 1, index, 1); };
  Value position = b.iota(keys), isLate = b.compare(Comparison::Ge, position, bound(0));
  Value inside = b.create<AndOp>(isLate, b.compare(Comparison::Lt, position, bound(1)));
  return mask ? b.where(inside, mask, b.scalar(mask, dtypeOf(mask) == DType::Bool ? 0 : -INFINITY))
              : inside;
}

} // namespace tcc
