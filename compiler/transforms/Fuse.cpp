#include "compiler/transforms/Passes.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/HostTensor.h"
#include "dialect/ReduceOps.h"
#include "dialect/RegionOps.h"
#include "dialect/ShapeOps.h"

#include <map>

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_FUSEPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Keeps the unrolled register tile, and the time to compile it, in bounds.
constexpr size_t largestGroup = 48;

/// How a region reads a value: an element for each of its results, an element for each step of its
/// reduction, or wherever it likes.
enum class Role { PerResult, PerStep, Whole };

/// The ops of one region, gathered backwards from its result.
class Group {
public:
  explicit Group(Operation *root) : root(root) { add(root, Role::PerResult); }

  /// Takes in producers, latest first, so that each is judged after all of its users.
  void grow() {
    while (!candidates.empty() && members.size() < largestGroup) {
      auto latest = llvm::max_element(
          candidates, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
      Operation *op = *latest;
      candidates.erase(latest);
      if (std::optional<Role> role = roleIfFusable(op))
        add(op, *role);
    }
  }

  /// Replaces the members with a region, where the root was.
  FusedOp outline() {
    OpBuilder builder(root);
    auto fused = FusedOp::create(builder, (anchor ? anchor : root)->getLoc(),
                                 root->getResultTypes(), ValueRange());
    root->replaceAllUsesWith(fused);
    Block *body = builder.createBlock(&fused.getRegion());
    std::map<std::pair<const void *, int64_t>, Value> arguments;
    int64_t wholeReads = 0;
    for (Operation *op : llvm::reverse(llvm::make_first_range(members))) {
      for (OpOperand &use : op->getOpOperands()) {
        Value value = use.get();
        if (members.contains(value.getDefiningOp()))
          continue;
        Role role = roleOf(use);
        if (role != Role::Whole && getSplat(value)) {
          use.set(builder.clone(*value.getDefiningOp())->getResult(0));
          continue;
        }
        int64_t key = role == Role::Whole ? --wholeReads : static_cast<int64_t>(role);
        Value &argument = arguments[{value.getAsOpaquePointer(), key}];
        if (!argument) {
          fused.getInputsMutable().append(value);
          argument = body->addArgument(value.getType(), fused.getLoc());
        }
        use.set(argument);
      }
      op->moveBefore(body, body->end());
    }
    YieldOp::create(builder, root->getLoc(), root->getResults());
    return fused;
  }

private:
  Role roleOf(OpOperand &use) {
    Operation *user = use.getOwner();
    if (user == anchor && cast<Anchor>(user).takesPrologue())
      return Role::PerStep;
    if (user == anchor || (isa<GatherOp>(user) && use.getOperandNumber() == 0))
      return Role::Whole;
    return members.lookup(user);
  }

  std::optional<Role> roleIfFusable(Operation *op) {
    if (auto other = dyn_cast<Anchor>(op); other && !other.takesEpilogue())
      return std::nullopt;
    std::optional<Role> role;
    for (OpOperand &use : op->getUses()) {
      if (!members.contains(use.getOwner()) || (role && role != roleOf(use)))
        return std::nullopt;
      role = roleOf(use);
    }
    if (role == Role::Whole)
      return std::nullopt;
    Value space = role == Role::PerStep ? anchor->getOperand(0) : root->getResult(0);
    if (sizesOf(op->getResult(0)) != sizesOf(space))
      return std::nullopt;
    if (isa<Elementwise>(op))
      return followsAnotherAnchor(op) ? std::nullopt : role;
    return anchor || (gathers && !isa<GatherOp>(op)) ? std::nullopt : role;
  }

  /// Whether `op` is better left as the epilogue of an anchor that this group has no room for.
  bool followsAnotherAnchor(Operation *op) {
    while (anchor && isa_and_nonnull<Elementwise>(op) && op->getOperand(0).hasOneUse())
      op = op->getOperand(0).getDefiningOp();
    auto other = dyn_cast_or_null<Anchor>(op);
    return other ? other.takesEpilogue() : isa_and_nonnull<GatherOp>(op);
  }

  void add(Operation *op, Role role) {
    members.insert({op, role});
    if (isa<GatherOp>(op))
      gathers = true;
    else if (isa<Anchor>(op))
      anchor = op;
    for (Value operand : op->getOperands())
      if (computes(operand.getDefiningOp()))
        candidates.insert(operand.getDefiningOp());
  }

  Operation *root;
  Operation *anchor = nullptr;
  bool gathers = false;
  /// Latest first.
  llvm::MapVector<Operation *, Role> members;
  llvm::SetVector<Operation *> candidates;
};

/// Whether at most `most` instructions lead to the result of `op` from one tensor that is reduced,
/// and therefore stored anyway.
bool isNearStored(Operation *op, int most) {
  if (most == 0 || !isa_and_nonnull<AddOp, SubOp, MulOp, CompareOp>(op))
    return false;
  auto large = llvm::filter_to_vector(op->getOperands(), [&](Value x) {
    return sizesOf(x).count() == sizesOf(op->getResult(0)).count();
  });
  return large.size() == 1 && (llvm::any_of(large[0].getUsers(), llvm::IsaPred<ReduceOp>) ||
                               isNearStored(large[0].getDefiningOp(), most - 1));
}

/// Three instructions cover a norm's scale and shift, and the mask of an activation after it.
bool isCheaperToRepeat(Operation *op) {
  auto isAlike = [&](Operation *user) {
    return isa<ReduceOp>(user) ||
           (isa<Elementwise>(user) && sizesOf(user->getResult(0)) == sizesOf(op->getResult(0)));
  };
  return isNearStored(op, 3) && llvm::all_of(op->getUsers(), isAlike);
}

void repeatCheapOps(Block &body) {
  auto cheap = llvm::filter_to_vector(llvm::make_pointer_range(body), isCheaperToRepeat);
  // Users come first, so that each of their copies gets a copy of its own.
  for (Operation *op : llvm::reverse(cheap)) {
    for (Operation *user : llvm::SetVector<Operation *>(op->user_begin(), op->user_end()))
      user->replaceUsesOfWith(op->getResult(0), OpBuilder(user).clone(*op)->getResult(0));
    op->erase();
  }
}

void fuse(Block &graph, bool alone) {
  if (!alone)
    repeatCheapOps(graph);
  for (Operation *op = &graph.back(); op;) {
    if (computes(op)) {
      Group group(op);
      if (!alone)
        group.grow();
      op = group.outline();
    }
    Operation *previous = op->getPrevNode();
    if (isOpTriviallyDead(op))
      op->erase();
    op = previous;
  }
}

struct Fuse : impl::FusePassBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Decomposed)))
      return signalPassFailure();
    forEachGraph(getOperation(), [&](Block &graph) { fuse(graph, alone); });
  }
};

} // namespace
} // namespace tcc
