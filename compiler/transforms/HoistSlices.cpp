#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ControlOps.h"
#include "dialect/Forms.h"
#include "dialect/PackedOps.h"
#include "dialect/ShapeOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_HOISTSLICESPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Some positions along one dimension.
struct Part {
  int64_t dim;
  Extent start, size;
  int64_t step;

  bool operator==(const Part &) const = default;
};

/// The same elements in the reshape's input, if they are a part of that too.
std::optional<Part> partBefore(ReshapeOp reshape, Part part) {
  Sizes after = sizesOf(reshape), before = sizesOf(reshape.getInput());
  Extent outer = after.takeFront(part.dim).count(), unit = after.dropFront(part.dim + 1).count();
  for (int64_t dim = 0; dim < std::ssize(before); ++dim) {
    if (before[dim] == 1 || before.takeFront(dim).count() != outer)
      continue;
    Extent other = before.dropFront(dim + 1).count();
    if (other == unit)
      return Part{dim, part.start, part.size, part.step};
    std::optional<Extent> start = exactDiv(part.start * unit, other),
                          size = exactDiv(part.size * unit, other);
    if (part.step == 1 && start && size)
      return Part{dim, *start, *size, 1};
  }
  return std::nullopt;
}

/// How an op computes a part of its result alone.
struct Narrowing {
  Part result;
  /// An operand without a part is read whole.
  SmallVector<std::optional<Part>> operands;
};

std::optional<Narrowing> narrow(Operation *op, Part part) {
  if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    std::optional<Part> before = partBefore(reshape, part);
    return before ? std::optional(Narrowing{part, {before}}) : std::nullopt;
  }
  // Fewer columns would need weights of their own, which other layers could no longer share.
  if (!isParallelDim(op, part.dim) || (isa<Product>(op) && part.dim == channelDimsOf(op).result))
    return std::nullopt;
  Narrowing narrowing{part};
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<int64_t> dim = findOperandDim(operand, part.dim);
    std::optional<Part> &read = narrowing.operands.emplace_back();
    Extent extent = dim ? extentOf(operand.get(), *dim) : 1;
    if (extent != 1 && extent.typical() != extentOf(op->getResult(0), part.dim).typical() &&
        !isa<GatherOp>(op))
      return std::nullopt;
    if (extent != 1)
      read = {*dim, part.start, part.size, part.step};
  }
  return narrowing;
}

class SliceHoister {
public:
  void run(Block &body) {
    hasLateExtents =
        !isa<func::FuncOp>(body.getParentOp()) || !findMeasured(body.getParentOp()).empty();
    for (Operation &op : llvm::reverse(body))
      if (op.getNumResults() == 1 && !op.use_empty())
        plan(&op);
    for (Operation &op : body)
      apply(&op);
  }

private:
  std::optional<Part> partRead(OpOperand &use) const {
    if (auto planned = plans.find(use.getOwner()); planned != plans.end())
      return planned->second.operands[use.getOperandNumber()];
    auto slice = dyn_cast<SliceOp>(use.getOwner());
    // A larger part would save less than its gaps cost.
    if (!slice ||
        2 * slice.getSize().typical() > extentOf(slice.getInput(), slice.getDim()).typical())
      return std::nullopt;
    return Part{slice.getDim(), slice.getStart(), slice.getSize(),
                slice.getSize() == 1 ? 1 : slice.getStep()};
  }

  void plan(Operation *op) {
    std::optional<Part> part = partRead(*op->use_begin());
    if (part && hasLateExtents &&
        (isOpen(op->getResult(0)) || !Sizes{part->start, part->size}.isFixed()))
      return;
    if (part && llvm::all_of(op->getUses(), [&](OpOperand &use) { return partRead(use) == part; }))
      if (std::optional<Narrowing> narrowing = narrow(op, *part))
        plans[op] = std::move(*narrowing);
  }

  void apply(Operation *op) {
    bool followsNarrowOp =
        llvm::any_of(op->getOperands(), [&](Value x) { return narrowed.contains(x); });
    auto planned = plans.find(op);
    if (planned == plans.end()) {
      // Only the slice that asked for the part can read a narrowed op without being one.
      if (followsNarrowOp)
        op->getResult(0).replaceAllUsesWith(narrowed[op->getOperand(0)]);
      return;
    }
    // What precedes the first product is cheap, and better left in the epilogue of its producer.
    if (!followsNarrowOp && !isa<Product, PackedMatmulOp>(op))
      return;

    OpBuilder builder(op);
    TensorBuilder b(builder, op->getLoc());
    SmallVector<Value> operands;
    for (auto [x, part] : llvm::zip_equal(op->getOperands(), planned->second.operands))
      operands.push_back(narrowed.contains(x) ? narrowed[x]
                         : part ? b.slice(x, part->dim, part->start, part->size, part->step)
                                : x);
    Value whole = op->getResult(0);
    Sizes shape = sizesOf(whole);
    shape[planned->second.result.dim] = planned->second.result.size;
    narrowed[whole] = b.rebuildAs(typeLike(whole, shape), op, operands);
  }

  /// Whether an extent may be measured, or checked, only just before the slice that uses it.
  bool hasLateExtents = false;
  DenseMap<Operation *, Narrowing> plans;
  DenseMap<Value, Value> narrowed;
};

struct HoistSlices : impl::HoistSlicesPassBase<HoistSlices> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Decomposed)))
      return signalPassFailure();
    forEachGraph(getOperation(), [](Block &graph) { SliceHoister().run(graph); });
    eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tcc
