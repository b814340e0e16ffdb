#include "compiler/transforms/Rewrite.h"

#include "compiler/transforms/LimitLiberties.h"
#include "dialect/ControlOps.h"
#include "dialect/Liberties.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace tcc {
namespace {

struct RulePattern : RewritePattern {
  RulePattern(MLIRContext *context, ArrayRef<Rule> rules)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context), rules(rules) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (op->getNumResults() != 1 || !isa<ShapeRule>(op))
      return failure();
    TensorBuilder b(rewriter, op->getLoc());
    Operation *previous = op->getPrevNode();
    for (Rule rule : rules)
      if (Value replacement = rule(b, op)) {
        // Two formulas for one extent may differ, but its users know it by the old one.
        replacement = b.broadcast(replacement, sizesOf(op->getResult(0)));
        for (Operation *built = op->getPrevNode(); built != previous; built = built->getPrevNode())
          if (isExact(op) && canBeExact(built))
            makeExact(built);
        rewriter.replaceOp(op, replacement);
        return success();
      }
    return failure();
  }

  ArrayRef<Rule> rules;
};

} // namespace

void applyRules(Operation *root, ArrayRef<Rule> rules) {
  RewritePatternSet patterns(root->getContext());
  patterns.add<RulePattern>(root->getContext(), rules);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal()
      .setMaxIterations(GreedyRewriteConfig::kNoLimit)
      .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
      // Merged constants would lose the single use that lets a scale fold into them.
      .enableConstantCSE(false);
  (void)applyPatternsGreedily(root, std::move(patterns), config);
  releaseUnusedConstants(root);
}

void eraseUnused(Operation *module) {
  forEachGraph(module, [](Block &graph) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(graph)))
      if (isOpTriviallyDead(&op))
        op.erase();
  });
  releaseUnusedConstants(module);
}

Value withRank(TensorBuilder &b, Value x, int64_t rank) {
  return b.reshape(x, Sizes::repeat(rank - rankOf(x), 1).followedBy(sizesOf(x)));
}

} // namespace tcc
