#include "compiler/codegen/Alternatives.h"
#include "compiler/codegen/ChainCosts.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/OpenChains.h"
#include "compiler/codegen/Passes.h"
#include "dialect/Blocks.h"
#include "dialect/Forms.h"

#include "mlir/Transforms/RegionUtils.h"

#include <map>
#include <numeric>

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_FORMCHAINSPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

constexpr size_t mostStages = 8;

/// Sizes that cut `extent` into about 1, 2, 3, 4, 6, 8, 12... parts, in multiples of `unit`.
Shape blockSizes(int64_t extent, int64_t unit) {
  Shape sizes{extent};
  for (int64_t power = 2; power < 2 * extent; power *= 2)
    for (int64_t parts : {power, power * 3 / 2, power * 7 / 4})
      if (int64_t size = roundUp(ceilDiv(extent, parts), unit); size < sizes.back())
        sizes.push_back(size);
  return sizes;
}

/// Blocks that take one position of the outer dimensions and part of the next, with all or part of
/// the innermost.
SmallVector<Shape> candidateBlocks(ArrayRef<FusedOp> stages) {
  FusedOp root = stages.back();
  Dims shape = shapeOf(root.getValue());
  Shape order;
  llvm::copy_if(*root.getOrder(), std::back_inserter(order),
                [&](int64_t dim) { return shape[dim] > 1; });
  SmallVector<Shape> blocks{Shape(shape)};
  if (order.empty())
    return blocks;
  int64_t panel = 16;
  for (FusedOp stage : stages)
    if (RegisterTileAttr tile = stage.getTileAttr())
      panel = std::lcm(panel, tile.getColumns());
  for (int64_t width : blockSizes(shape[order.back()], panel)) {
    Shape block(shape);
    block[order.back()] = width;
    blocks.push_back(block);
    for (int64_t dim : Dims(order).drop_back())
      for (int64_t size : blockSizes(shape[dim], 1))
        if (std::exchange(block[dim], size) != size)
          blocks.push_back(block);
  }
  return blocks;
}

/// The latest producer that only the given stages use.
FusedOp nextProducer(ArrayRef<FusedOp> stages) {
  FusedOp latest;
  for (FusedOp stage : stages)
    for (Value operand : stage->getOperands()) {
      auto producer = operand.getDefiningOp<FusedOp>();
      if (producer && !llvm::is_contained(stages, producer) &&
          (!latest || latest->isBeforeInBlock(producer)) &&
          llvm::all_of(producer->getUsers(), [&](Operation *user) {
            return llvm::is_contained(stages, dyn_cast<FusedOp>(user));
          }))
        latest = producer;
    }
  return latest;
}

struct Chain {
  SmallVector<FusedOp> stages;
  Sizes block;
  double saving = 0;
  std::string name;
};

struct Blocking {
  Shape block;
  double cycles;
};

std::string nameOf(ArrayRef<FusedOp> stages, Dims block) {
  return std::to_string(stages.size()) + " in blocks of " + formatShape(block);
}

/// The fastest come first.
std::vector<Blocking> findBlockings(ArrayRef<FusedOp> stages, const ChainCosts &costs) {
  std::vector<Blocking> all;
  for (const Shape &block : candidateBlocks(stages))
    if (std::optional<double> cycles = costs.chained(stages, block))
      all.insert(std::ranges::upper_bound(all, *cycles, {}, &Blocking::cycles), {block, *cycles});
  return all;
}

/// The stages as a chain, in the way that the last of them wishes for. It may save nothing.
Chain planChain(ArrayRef<FusedOp> stages, ArrayRef<Blocking> blockings, double apart) {
  Attribute wish = stages.back()->getDiscardableAttr(chainWish);
  auto chainOf = [&](auto isWanted, double saving) {
    const Blocking *found = llvm::find_if(blockings, isWanted);
    const Shape &block = (found == blockings.end() ? blockings.front() : *found).block;
    return Chain{llvm::to_vector(stages), block, saving, nameOf(stages, block)};
  };
  if (auto name = dyn_cast_or_null<StringAttr>(wish)) {
    Chain chain = chainOf([&](const Blocking &x) { return nameOf(stages, x.block) == name; }, 1);
    return chain.name == name ? chain : Chain();
  }
  auto number = dyn_cast_or_null<IntegerAttr>(wish);
  auto rank = static_cast<ChainRank>(number ? number.getInt() : 0);
  const Blocking &best = blockings.front();
  auto isWanted = [&](const Blocking &x) {
    return rank == ChainRank::Finer     ? 3 * product(x.block) <= 2 * product(best.block)
           : rank == ChainRank::Coarser ? 2 * product(x.block) >= 3 * product(best.block)
                                        : rank != ChainRank::SecondBest || x.block != best.block;
  };
  double bias = rank == ChainRank::None    ? 0
                : rank == ChainRank::Eager ? 1.1
                : rank == ChainRank::Wary  ? 0.9
                                           : 1;
  return chainOf(isWanted, apart * bias - best.cycles);
}

/// The chains ending in `root` that save anything, each with its best block.
void findChains(FusedOp root, const ChainCosts &costs, std::vector<Chain> &chains) {
  // An open tensor may be empty at the typical extents, which then say nothing of the costs.
  auto isIdle = [](FusedOp x) {
    return llvm::any_of(llvm::concat<Value>(x->getOperands(), x->getResults()), isEmpty);
  };
  if (isIdle(root))
    return;
  SmallVector<FusedOp> stages{root};
  double apart = costs.alone(root);
  while (FusedOp producer = stages.size() < mostStages ? nextProducer(stages) : nullptr) {
    stages.insert(llvm::find_if(stages, [&](FusedOp x) { return producer->isBeforeInBlock(x); }),
                  producer);
    if (isIdle(producer) || !neededBoxes(stages, Box::whole(shapeOf(root.getValue()))))
      break;
    apart += costs.alone(producer);
    if (std::vector<Blocking> blockings = findBlockings(stages, costs); !blockings.empty())
      if (Chain chain = planChain(stages, blockings, apart); chain.saving > 0)
        chains.push_back(std::move(chain));
  }
}

/// Of chains in the order of their roots, those that follow one another and together save most.
SmallVector<const Chain *> bestSequence(ArrayRef<Chain> chains) {
  auto countBefore = [&](const Chain &chain) {
    auto endsBefore = [&](const Chain &x) {
      return x.stages.back()->isBeforeInBlock(chain.stages.front());
    };
    return llvm::partition_point(chains, endsBefore) - chains.begin();
  };
  // What the first so many chains can save.
  std::vector<double> savings{0};
  for (const Chain &chain : chains)
    savings.push_back(std::max(savings.back(), savings[countBefore(chain)] + chain.saving));
  SmallVector<const Chain *> sequence;
  for (size_t count = chains.size(); count > 0;) {
    if (savings[count] == savings[count - 1]) {
      --count;
    } else {
      sequence.push_back(&chains[count - 1]);
      count = countBefore(chains[count - 1]);
    }
  }
  return sequence;
}

void outline(const Chain &plan) {
  FusedOp root = plan.stages.back();
  if (root->getDiscardableAttr(chainWish))
    root->setDiscardableAttr(chainWish, StringAttr::get(root.getContext(), plan.name));
  Operation *named = *llvm::max_element(
      plan.stages, [](FusedOp a, FusedOp b) { return !a.getTile() && b.getTile(); });
  OpBuilder builder(root);
  auto chain = ChainOp::create(builder, named->getLoc(), root.getValue().getType(), ValueRange(),
                               plan.block, *root.getOrder());
  root.getValue().replaceAllUsesWith(chain.getResult());
  Block *body = builder.createBlock(&chain.getRegion());
  for (FusedOp stage : plan.stages)
    stage->moveBefore(body, body->end());
  YieldOp::create(builder, root.getLoc(), root.getValue());
  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(chain.getRegion(), inputs);
  for (Value input : inputs)
    replaceAllUsesInRegionWith(input, body->addArgument(input.getType(), chain.getLoc()),
                               chain.getRegion());
  chain.getInputsMutable().assign(inputs.getArrayRef());
}

struct FormChains : impl::FormChainsPassBase<FormChains> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Ordered)))
      return signalPassFailure();
    Machine machine = getMachine(getOperation());
    ChainCosts costs(machine);

    forEachGraph(getOperation(), [&](Block &graph) {
      std::vector<Chain> chains;
      TypicalGraph typical(graph);
      for (FusedOp root : typical.regions())
        findChains(root, costs, chains);
      std::erase_if(chains,
                    [&](Chain &chain) { return !typical.restore(chain.stages, chain.block); });
      for (FusedOp stage : graph.getOps<FusedOp>())
        if (stage->getDiscardableAttr(chainWish))
          stage->setDiscardableAttr(chainWish, StringAttr::get(&getContext()));
      for (const Chain *chain : bestSequence(chains))
        outline(*chain);
      // Parallel branches take turns in the function, so some chains that overlap are still free.
      std::multimap<double, const Chain *, std::greater<>> bySaving;
      for (const Chain &chain : chains)
        bySaving.emplace(chain.saving, &chain);
      for (const Chain *chain : llvm::make_second_range(bySaving))
        if (llvm::all_of(chain->stages, [&](FusedOp x) { return x->getBlock() == &graph; }))
          outline(*chain);
    });
  }
};

} // namespace
} // namespace tcc
