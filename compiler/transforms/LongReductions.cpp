// Keeps a long reduction from gathering rounding error, and from running on one thread.

#include "compiler/transforms/Rewrite.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// PyTorch too adds this many values one after another, in their own type.
constexpr int64_t shortSum = 16;

/// How a reduction is cut into two steps.
struct Split {
  /// The least extent of a dimension that is worth a step of its own.
  int64_t leastExtent;
  /// A single dimension is cut into runs of this length.
  int64_t run;
};

Extent lengthOf(ReduceOp reduce) {
  return sizesOf(reduce.getInput()).permuted(reduce.getDims()).count();
}

/// Whether only a few ops part `value` from its rounding to a narrower type.
bool isNarrowedSoon(Value value, int depth = 6) {
  return depth > 0 && llvm::all_of(value.getUsers(), [&](Operation *user) {
           return isa<CastOp>(user) || (isa<Elementwise, ReshapeOp, ConcatOp, ReduceOp>(user) &&
                                        isNarrowedSoon(user->getResult(0), depth - 1));
         });
}

std::optional<Split> chooseSplit(ReduceOp reduce) {
  int64_t length = lengthOf(reduce).typical();
  // With no wider type to add them in, f64 values are summed in a cascade of short sums.
  if (reduce.getKind() == Reduction::Sum && dtypeOf(reduce.getInput()) == DType::F64 &&
      length > 4 * shortSum && !isNarrowedSoon(reduce))
    return Split{2, shortSum};
  if (length >= (typicalCountOf(reduce) >= 256 ? 1 << 20 : 1 << 16))
    return Split{8, 4096};
  return std::nullopt;
}

} // namespace

Value widenSum(TensorBuilder &b, Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || reduce.getKind() != Reduction::Sum || dtypeOf(reduce) != DType::F32 ||
      lengthOf(reduce).most() <= shortSum)
    return nullptr;
  return b.cast(sumInDoubles(b, reduce.getInput(), reduce.getDims()), DType::F32);
}

Value splitLongReduction(TensorBuilder &b, Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce)
    return nullptr;
  Value x = reduce.getInput();
  if (lengthOf(reduce) == 1)
    return b.cast(x, dtypeOf(reduce));
  std::optional<Split> split = chooseSplit(reduce);
  if (!split)
    return nullptr;
  Reduction kind = reduce.getKind();
  auto firstStep = [&](Value terms, Dims dims) {
    return dtypeOf(x) == dtypeOf(reduce) ? b.reduce(kind, terms, dims)
                                         : sumInDoubles(b, terms, dims);
  };

  Shape typical = typicalShapeOf(x), dims;
  llvm::copy_if(reduce.getDims(), std::back_inserter(dims),
                [&](int64_t dim) { return extentOf(x, dim) != 1; });
  llvm::sort(dims);
  // The second-last of several dimensions is an outer one in both common layouts.
  int64_t dim = dims[dims.size() > 1 ? dims.size() - 2 : 0];
  if (dims.size() > 1 && typical[dim] >= split->leastExtent) {
    llvm::erase(dims, dim);
    return b.reduce(kind, firstStep(x, dims), dim);
  }
  dim = *llvm::max_element(dims, [&](int64_t i, int64_t j) { return typical[i] < typical[j]; });
  Extent extent = extentOf(x, dim);
  if (typical[dim] < 2 * split->run || rankOf(x) == maxRank)
    return nullptr;
  Sizes shape = sizesOf(x).with(dim, floorDiv(extent, split->run));
  Extent whole = shape[dim] * split->run;
  shape.insert(shape.begin() + dim + 1, split->run);
  Value runs = firstStep(b.reshape(b.slice(x, dim, 0, whole), shape), dim + 1);
  Value rest = b.cast(b.slice(x, dim, whole, extent - whole), dtypeOf(reduce));
  return b.reduce(kind, b.concat({b.squeeze(runs, dim + 1), rest}, dim), dims);
}

} // namespace tcc
