#include "compiler/codegen/SignedDots.h"

#include "compiler/codegen/Dots.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

#include <map>

using namespace mlir;

namespace tcc {
namespace {

/// Dots of one block, each of which adds to the sum of the one before it, which nothing else reads.
using DotRun = SmallVector<DotOp>;

Value splat(OpBuilder &builder, Value like, uint32_t word) {
  return arith::ConstantOp::create(builder, like.getLoc(),
                                   DenseElementsAttr::get(cast<VectorType>(like.getType()), word));
}

DotOp nextInRun(DotOp dot) {
  auto next = dot->hasOneUse() ? dyn_cast<DotOp>(*dot->user_begin()) : nullptr;
  return next && next.getSum() == dot && next->getBlock() == dot->getBlock() ? next : nullptr;
}

/// The number of the loop's sum that a run takes through one round, if nothing else there reads it.
std::optional<unsigned> carriedBy(const DotRun &run) {
  DotOp first = run.front(), last = run.back();
  auto loop = dyn_cast<scf::ForOp>(first->getParentOp());
  auto start = dyn_cast<BlockArgument>(first.getSum());
  if (!loop || !start || start.getOwner() != loop.getBody() || !start.hasOneUse() ||
      !last->hasOneUse() || loop.getTiedLoopYieldedValue(start)->get() != last)
    return std::nullopt;
  return start.getArgNumber() - 1;
}

/// The sums of a tile's column have the same signed factors, and so share their excess. A loop
/// carries that beside them, and it is taken off at the end.
class BlockRewriter {
public:
  explicit BlockRewriter(MLIRContext *context) : rewriter(context) {}

  void rewrite(ArrayRef<DotRun> runs) {
    for (const DotRun &run : runs) {
      std::optional<unsigned> sum = carriedBy(run);
      Value excess = excessOf(run, sum.has_value());
      if (sum) {
        carried[excess].push_back(*sum);
        continue;
      }
      rewriter.setInsertionPointAfter(run.back());
      takeOff(run.back()->getResult(0), excess);
    }
    for (const DotRun &run : runs)
      for (DotOp dot : run) {
        rewriter.setInsertionPoint(dot);
        dot.getLhsMutable().set(arith::XOrIOp::create(rewriter, dot.getLoc(), dot.getLhs(),
                                                      splat(rewriter, dot, signBits)));
      }
    if (!carried.empty())
      carryExcesses(cast<scf::ForOp>(runs.front().front()->getParentOp()));
  }

private:
  static constexpr uint32_t signBits = 0x80808080;

  Value excessOf(const DotRun &run, bool isCarried) {
    std::vector<void *> factors;
    for (DotOp dot : run)
      factors.push_back(dot.getRhs().getAsOpaquePointer());
    Value &excess = excesses[{factors, isCarried}];
    if (excess)
      return excess;
    rewriter.setInsertionPoint(run.front());
    Value start = excess = splat(rewriter, run.front()->getResult(0), 0);
    for (DotOp dot : run) {
      rewriter.setInsertionPoint(dot);
      excess = DotOp::create(rewriter, dot.getLoc(), dot.getType(), splat(rewriter, dot, signBits),
                             dot.getRhs(), excess);
    }
    starts[excess] = start;
    return excess;
  }

  void takeOff(Value sum, Value excess) {
    auto exact = arith::SubIOp::create(rewriter, sum.getLoc(), sum, excess);
    sum.replaceAllUsesExcept(exact, exact);
  }

  void carryExcesses(scf::ForOp loop) {
    SmallVector<Value> ends(carried.keys());
    rewriter.setInsertionPoint(loop);
    auto zeros = llvm::map_to_vector(ends, [&](Value x) { return splat(rewriter, x, 0); });
    auto yield = [&](OpBuilder &, Location, ArrayRef<BlockArgument> soFar) {
      for (auto [end, argument] : llvm::zip(ends, soFar))
        starts[end].replaceAllUsesWith(argument);
      return ends;
    };
    Operation *wider = *loop.replaceWithAdditionalYields(rewriter, zeros, false, yield);
    rewriter.setInsertionPointAfter(wider);
    for (auto [end, total] : llvm::zip(ends, wider->getResults().take_back(ends.size())))
      for (unsigned sum : carried[end])
        takeOff(wider->getResult(sum), total);
  }

  IRRewriter rewriter;
  std::map<std::pair<std::vector<void *>, bool>, Value> excesses;
  DenseMap<Value, Value> starts;
  llvm::MapVector<Value, SmallVector<unsigned>> carried;
};

bool takesInstruction(Value sum, const Machine &machine) {
  auto type = dyn_cast<VectorType>(sum.getType());
  return type && type.getElementType().isInteger() &&
         hasDotInstruction(machine, DType::U8, type.getNumElements());
}

} // namespace

void makeDotsSigned(ModuleOp module, const Machine &machine) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](ShortDotsOp dots) {
    if (!takesInstruction(dots, machine))
      return;
    rewriter.setInsertionPoint(dots);
    Value sum = dots.getSum();
    for (auto [lhs, rhs] : llvm::zip(dots.getLhs(), dots.getRhs()))
      sum = DotOp::create(rewriter, dots.getLoc(), sum.getType(), lhs, rhs, sum);
    rewriter.replaceOp(dots, sum);
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, module);

  llvm::MapVector<Block *, SmallVector<DotRun>> runs;
  module.walk([&](DotOp dot) {
    auto before = dot.getSum().getDefiningOp<DotOp>();
    if (!takesInstruction(dot, machine) || (before && nextInRun(before) == dot))
      return;
    for (DotRun &run = runs[dot->getBlock()].emplace_back(); dot; dot = nextInRun(dot))
      run.push_back(dot);
  });
  for (const auto &[block, ofBlock] : runs)
    BlockRewriter(module.getContext()).rewrite(ofBlock);
}

} // namespace tcc
