#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/Forms.h"
#include "dialect/RegionOps.h"
#include "dialect/ShapeOps.h"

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
  explicit Vote(Dims shape) : best(Layout::rowMajor(shape)) {}

  /// The operand that moves the most data wins. An unusual layout was chosen for a reason, so it
  /// wins a tie.
  void consider(const Layout &layout) {
    int64_t elements = 1;
    for (auto [extent, stride] : llvm::zip(layout.shape, layout.strides))
      elements *= stride == 0 ? 1 : extent;
    int64_t score = 2 * elements + !llvm::is_sorted(layout.order());
    if (score > bestScore)
      std::tie(best, bestScore) = std::pair(layout, score);
  }

  Shape order() const { return best.order(); }

private:
  Layout best;
  int64_t bestScore = 0;
};

class LayoutAssigner {
public:
  void run(Block &block) {
    for (Value argument : block.getArguments())
      layouts[argument] = Layout::rowMajor(shapeOf(argument));
    for (Operation &op : block) {
      if (auto fused = dyn_cast<FusedOp>(op))
        assign(fused);
      else if (auto concat = dyn_cast<ConcatOp>(op))
        assign(concat);
      else if (isView(&op))
        assignView(&op);
      else if (auto branch = dyn_cast<IfOp>(op))
        assign(branch);
      else if (auto constant = dyn_cast<ConstantOp>(op))
        layouts[constant] = HostTensor::of(constant.getValue()).layout;
    }
  }

private:
  /// Answers the anchor of one region.
  struct AnchorOperands : Arrangement {
    AnchorOperands(LayoutAssigner &assigner, FusedOp fused) : assigner(assigner), fused(fused) {}

    OpOperand &use(unsigned operand) {
      return *fused.getOperandFor(fused.getAnchor()->getOperand(operand));
    }
    const Layout &layoutOf(unsigned operand) override {
      return assigner.layouts[use(operand).get()];
    }
    bool isConstant(unsigned operand) override {
      return getConstantView(use(operand).get()).has_value();
    }
    void copy(unsigned operand, Dims order) override { assigner.copy(use(operand), order); }
    Shape followInputs(Dims space) override { return assigner.followOperands(fused, space); }

    LayoutAssigner &assigner;
    FusedOp fused;
  };

  void setOrder(Operation *op, Dims order) {
    op->setAttr("order", DenseI64ArrayAttr::get(op->getContext(), order));
    for (Value result : op->getResults())
      layouts[result] = Layout::inOrder(shapeOf(result), order);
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
      layouts[value] = Layout::rowMajor(stored.shape());
      known = b.transpose(value, invertPermutation(order));
      layouts[known] = Layout::inOrder(shapeOf(source), order);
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
      std::optional<Layout> wanted;
      if (feedsWindows(result))
        wanted = Layout::inOrder(shapeOf(result), channelsLast).reshaped(shapeOf(input.get()));
      copy(input, wanted ? wanted->order() : identityPermutation(rankOf(input.get())));
    }
    Layout layout = *applyView(view, layouts[input.get()]);
    layouts[result] = layout;
  }

  void assign(ConcatOp concat) {
    Vote vote(shapeOf(concat));
    for (Value part : concat.getInputs())
      vote.consider(layouts[part]);
    setOrder(concat, vote.order());
  }

  /// Like a function, a nested graph takes and gives row-major tensors.
  void assign(IfOp branch) {
    for (OpOperand &use : branch.getInputsMutable())
      if (!layouts[use.get()].isRowMajor())
        copy(use, identityPermutation(rankOf(use.get())));
    for (Value result : branch.getResults())
      layouts[result] = Layout::rowMajor(shapeOf(result));
  }

  /// The source of a gather as its result walks it, as if the indices counted up.
  Layout gatheredLayout(GatherOp gather, const Layout &source) {
    Layout layout{Shape(shapeOf(gather)), Shape(rankOf(gather), 0)};
    auto index = gather.getIndices().begin();
    for (auto [dim, stride] : llvm::zip(gather.getDims(), source.strides)) {
      if (dim >= 0) {
        layout.strides[dim] += stride;
        continue;
      }
      Layout indices = Layout::rowMajor(shapeOf(*index++)).broadcastTo(layout.shape);
      for (auto [total, step] : llvm::zip(layout.strides, indices.strides))
        total += step == 0 ? 0 : stride;
    }
    return layout;
  }

  Shape followOperands(FusedOp fused, Dims space) {
    Vote vote(space);
    for (auto [operand, argument] : llvm::zip(fused.getInputs(), fused.getBody()->getArguments())) {
      if (auto gather = cast_or_null<GatherOp>(getGatherFrom(argument)))
        vote.consider(gatheredLayout(gather, layouts[operand]));
      else if (!getConstantView(operand))
        vote.consider(layouts[operand].broadcastTo(space));
    }
    return vote.order();
  }

  Shape chooseOrder(FusedOp fused, Dims space) {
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
    Dims space =
        shapeOf(anchor && anchor.takesPrologue() ? anchor->getOperand(0) : fused.getValue());
    Shape order = chooseOrder(fused, space);
    setOrder(fused, order);

    // Constants that are read element by element can as well lie in the same order.
    int64_t innermost = Layout::inOrder(space, order).innermostDim();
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

  DenseMap<Value, Layout> layouts;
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
