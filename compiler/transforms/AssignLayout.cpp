#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/Forms.h"
#include "dialect/RegionOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_ASSIGNLAYOUTPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Whether a convolution or pool reads `value`, directly or through a few ops that keep its order.
bool feedsWindows(Value value, int depth = 3) {
  return rankOf(value) == 4 && llvm::any_of(value.getUsers(), [&](Operation *user) {
           auto fused = dyn_cast<FusedOp>(user);
           if (fused && fused.getAnchor())
             return hasWindows(fused.getAnchor()) && !prefersPlanes(fused.getAnchor());
           return depth > 0 && isa<FusedOp, SliceOp, ConcatOp>(user) &&
                  feedsWindows(user->getResult(0), depth - 1);
         });
}

/// Picks, among the layouts of an op's operands, the one for its result to follow.
class Vote {
public:
  explicit Vote(const Sizes &shape) : best(OpenLayout::rowMajor(shape)) {}

  /// The operand that moves the most data wins. An unusual layout was chosen for a reason, so it
  /// wins a tie.
  void consider(const OpenLayout &layout) {
    int64_t elements = 1;
    for (auto [extent, stride] : llvm::zip(layout.shape, layout.strides))
      elements *= stride == 0 ? 1 : extent.typical();
    int64_t score = 2 * elements + !llvm::is_sorted(layout.order());
    if (score > bestScore)
      std::tie(best, bestScore) = std::pair(layout, score);
  }

  Shape order() const { return best.order(); }

private:
  OpenLayout best;
  int64_t bestScore = 0;
};

class LayoutAssigner {
public:
  void run(Block &block) {
    for (Value argument : block.getArguments())
      layouts[argument] = OpenLayout::rowMajor(sizesOf(argument));
    for (Operation &op : block) {
      if (auto fused = dyn_cast<FusedOp>(op))
        assign(fused);
      else if (auto concat = dyn_cast<ConcatOp>(op))
        assign(concat);
      else if (isView(&op))
        assignView(&op);
      else if (holdsGraphs(&op) || isa<StateOp, SeedOp>(op))
        assignRowMajor(op);
      else if (auto constant = dyn_cast<ConstantOp>(op))
        layouts[constant] = opened(HostTensor::of(constant.getValue()).layout);
    }
  }

private:
  /// Answers the anchor of one region.
  struct AnchorOperands : Arrangement {
    AnchorOperands(LayoutAssigner &assigner, FusedOp fused) : assigner(assigner), fused(fused) {}

    OpOperand &use(unsigned operand) {
      return *fused.getOperandFor(fused.getAnchor()->getOperand(operand));
    }
    const OpenLayout &layoutOf(unsigned operand) override {
      return assigner.layouts[use(operand).get()];
    }
    bool isConstant(unsigned operand) override {
      return getConstantView(use(operand).get()).has_value();
    }
    void copy(unsigned operand, Dims order) override { assigner.copy(use(operand), order); }
    Shape followInputs(const Sizes &space) override {
      return assigner.followOperands(fused, space);
    }

    LayoutAssigner &assigner;
    FusedOp fused;
  };

  void setOrder(Operation *op, Dims order) {
    op->setAttr("order", DenseI64ArrayAttr::get(op->getContext(), order));
    for (Value result : op->getResults())
      layouts[result] = OpenLayout::inOrder(sizesOf(result), order);
  }

  /// Makes `use` read a copy in the given order: for a constant, one made now.
  void copy(OpOperand &use, Dims order) {
    Value source = use.get();
    OpBuilder builder(use.getOwner());
    TensorBuilder b(builder, use.getOwner()->getLoc());
    Value &known = copies[{source, builder.getDenseI64ArrayAttr(order)}];
    std::optional<HostTensor> constant = getConstantView(source);
    if (known) {
      // An earlier user made this copy.
    } else if (constant && !llvm::is_contained(constant->layout.strides, 0)) {
      HostTensor stored = constant->view(constant->layout.transposed(order));
      ElementsAttr elements = stored.toAttribute(builder.getContext());
      Value value = ConstantOp::create(builder, b.location, elements.getType(), elements, nullptr);
      layouts[value] = OpenLayout::rowMajor(stored.shape());
      known = b.transpose(value, invertPermutation(order));
      layouts[known] = OpenLayout::inOrder(sizesOf(source), order);
    } else {
      known = FusedOp::createCopy(builder, b.location, source).getValue();
      setOrder(known.getDefiningOp(), order);
    }
    use.set(known);
  }

  void assignView(Operation *view) {
    Value result = view->getResult(0);
    OpOperand &input = view->getOpOperand(0);
    if (!applyView(view, layouts[input.get()])) {
      std::optional<OpenLayout> wanted;
      if (feedsWindows(result))
        wanted = OpenLayout::inOrder(sizesOf(result), channelsLast).reshaped(sizesOf(input.get()));
      bool suits =
          wanted && applyView(view, OpenLayout::inOrder(sizesOf(input.get()), wanted->order()));
      copy(input, suits ? wanted->order() : identityPermutation(rankOf(input.get())));
    }
    OpenLayout layout = *applyView(view, layouts[input.get()]);
    layouts[result] = layout;
  }

  void assign(ConcatOp concat) {
    Vote vote(sizesOf(concat));
    for (Value part : concat.getInputs())
      vote.consider(layouts[part]);
    setOrder(concat, vote.order());
  }

  /// Like a function, a nested graph takes and gives row-major tensors.
  void assignRowMajor(Operation &op) {
    // A loop copies what it carries in any case.
    for (OpOperand &use : op.getOpOperands().drop_front(isa<LoopOp>(op) ? op.getNumResults() : 0))
      if (!layouts[use.get()].isRowMajor())
        copy(use, identityPermutation(rankOf(use.get())));
    for (Value result : op.getResults())
      layouts[result] = OpenLayout::rowMajor(sizesOf(result));
  }

  /// The source of a gather as its result walks it, as if the indices counted up.
  OpenLayout gatheredLayout(GatherOp gather, const OpenLayout &source) {
    OpenLayout layout{sizesOf(gather), Sizes::repeat(rankOf(gather), 0)};
    auto index = gather.getIndices().begin();
    for (auto [dim, stride] : llvm::zip(gather.getDims(), source.strides)) {
      if (dim >= 0) {
        layout.strides[dim] += stride;
        continue;
      }
      OpenLayout indices = OpenLayout::rowMajor(sizesOf(*index++)).broadcastTo(layout.shape);
      for (auto [total, step] : llvm::zip(layout.strides, indices.strides))
        total += step == 0 ? 0 : stride;
    }
    return layout;
  }

  Shape followOperands(FusedOp fused, const Sizes &space) {
    Vote vote(space);
    for (auto [operand, argument] : llvm::zip(fused.getInputs(), fused.getBody()->getArguments())) {
      if (auto gather = cast_or_null<GatherOp>(getGatherFrom(argument)))
        vote.consider(gatheredLayout(gather, layouts[operand]));
      else if (!getConstantView(operand))
        vote.consider(layouts[operand].broadcastTo(space));
    }
    return vote.order();
  }

  Shape chooseOrder(FusedOp fused, const Sizes &space) {
    if (Anchor anchor = fused.getAnchor()) {
      AnchorOperands operands(*this, fused);
      return anchor.arrange(operands);
    }
    if (fused->hasOneUse() && fused->user_begin()->hasTrait<OpTrait::IsTerminator>() &&
        fused.getOps<GatherOp>().empty())
      return identityPermutation(space.size());
    return followOperands(fused, space);
  }

  void assign(FusedOp fused) {
    Anchor anchor = fused.getAnchor();
    Sizes space =
        sizesOf(anchor && anchor.takesPrologue() ? anchor->getOperand(0) : fused.getValue());
    Shape order = chooseOrder(fused, space);
    setOrder(fused, order);

    // Constants that are read element by element can as well lie in the same order.
    int64_t innermost = OpenLayout::inOrder(space, order).innermostDim();
    for (OpOperand &use : fused->getOpOperands()) {
      int64_t missing = space.size() - rankOf(use.get());
      if (fused.readsWhole(use.getOperandNumber()) || innermost < missing ||
          layouts[use.get()].stepsByOne(innermost - missing) || !getConstantView(use.get()))
        continue;
      Shape own;
      for (int64_t dim : order)
        if (dim >= missing)
          own.push_back(dim - missing);
      copy(use, own);
    }
  }

  DenseMap<Value, OpenLayout> layouts;
  DenseMap<std::pair<Value, Attribute>, Value> copies;
};

struct AssignLayout : impl::AssignLayoutPassBase<AssignLayout> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Fused)))
      return signalPassFailure();
    forEachGraph(getOperation(), [](Block &graph) { LayoutAssigner().run(graph); });
    eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tcc
