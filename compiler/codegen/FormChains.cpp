#include "compiler/codegen/CostModel.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/OpenChains.h"
#include "compiler/codegen/Passes.h"
#include "dialect/Anchors.h"
#include "dialect/Blocks.h"
#include "dialect/Forms.h"
#include "dialect/Layout.h"
#include "dialect/Narrow.h"

#include "mlir/Transforms/RegionUtils.h"

#include <map>
#include <numeric>

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_FORMCHAINSPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

constexpr size_t mostStages = 8;
/// Cycles to start a kernel on all threads and to wait for them, and to start a stage of a task.
constexpr double kernelCycles = 3000;
constexpr double stageCycles = 60;

int64_t bytesIn(const Box &box, Value tensor) {
  return box.size.count().fixed() * elementSize(dtypeOf(tensor));
}

/// Estimates, in cycles of one core, the choices for computing a sequence of fused ops.
class ChainCosts {
public:
  explicit ChainCosts(const Machine &machine) : machine(machine) {}

  double alone(FusedOp stage) const {
    double cycles = kernelCycles + compute(stage, Box::whole(shapeOf(stage.getValue())));
    for (Value tensor : llvm::concat<Value>(stage->getOperands(), stage->getResults()))
      cycles += traffic(bytesOf(tensor), bytesOf(tensor));
    return cycles;
  }

  /// Fails if the stages cannot be computed in such blocks.
  std::optional<double> chained(ArrayRef<FusedOp> stages, Dims block) const {
    Dims shape = shapeOf(stages.back()->getResult(0));
    Shape grid, middle, last;
    for (auto [extent, size] : llvm::zip(shape, block)) {
      grid.push_back(ceilDiv(extent, size));
      middle.push_back(grid.back() > 2);
      last.push_back(grid.back() - 1);
    }
    Shape first(shape.size(), 0),
        second = llvm::map_to_vector<6>(last, [](int64_t x) { return std::min<int64_t>(x, 1); });
    for (const Shape &position : {first, second, last})
      if (!neededBoxes(stages, Box::blockOf(shape, block, position)))
        return std::nullopt;
    Box box = Box::blockOf(shape, block, middle);
    SmallVector<Box> boxes = *neededBoxes(stages, box);
    double blocks = static_cast<double>(product(shape)) / box.size.count().fixed();
    int64_t tasks = product(grid);

    int64_t workingSet = 0, passedOn = 0;
    double cycles = 0;
    llvm::SmallMapVector<Value, int64_t, 8> read;
    for (auto [op, part] : llvm::zip(stages, boxes)) {
      FusedOp stage = op;
      cycles += blocks * compute(stage, part) + tasks * stageCycles;
      workingSet += bytesIn(part, stage.getValue());
      for (OpOperand &use : stage->getOpOperands()) {
        int64_t bytes = bytesIn(*neededBox(stage, use.getOperandNumber(), part), use.get());
        if (llvm::is_contained(stages, use.get().getDefiningOp<FusedOp>()))
          passedOn += bytes;
        else
          read[use.get()] = std::max(read[use.get()], bytes);
      }
    }
    passedOn += workingSet - bytesIn(box, stages.back()->getResult(0));
    if (workingSet > machine.l2Bytes * 3 / 4)
      return std::nullopt;
    cycles += traffic(blocks * passedOn, workingSet);
    for (auto [tensor, bytes] : read)
      workingSet += bytes;
    read[stages.back()->getResult(0)] = bytesIn(box, stages.back()->getResult(0));
    for (auto [tensor, bytes] : read) {
      int64_t whole = bytesOf(tensor);
      // What every task reads again is still in cache, if the working set leaves room.
      cycles += traffic(whole, whole) + traffic(std::max(blocks * bytes - whole, 0.0), workingSet);
    }
    return kernelCycles + cycles * idleFactor(blocks, tasks, cycles);
  }

private:
  double traffic(double bytes, int64_t workingSet) const {
    double perByte = workingSet <= machine.l1Bytes       ? 1.0 / 256
                     : workingSet <= machine.l2Bytes / 2 ? 1.0 / 64
                     : workingSet <= machine.l2Bytes     ? 1.0 / 40
                                                         : 1.0 / 16;
    return bytes * perByte;
  }

  /// How much longer the tasks take for leaving threads idle, on average over small machines.
  static double idleFactor(double blocks, int64_t tasks, double cycles) {
    if (cycles < 4 * kernelCycles)
      return 1 + (tasks > 1) * 0.1;
    double sum = 0;
    for (auto [threads, weight] : {std::pair(1, 0.4), {2, 0.45}, {4, 0.1}, {8, 0.05}})
      sum += weight * std::min<double>(ceilDiv(tasks, threads), blocks) * threads / blocks;
    return sum;
  }

  double compute(FusedOp stage, const Box &box) const {
    Operation *anchor = stage.getAnchor();
    int64_t lanes = machine.vectorBytes / 4, elements = box.size.count().fixed();
    int64_t innermost =
        Layout::inOrder(shapeOf(stage.getValue()), *stage.getOrder()).innermostDim();
    int64_t width = innermost < 0 ? 1 : box.size[innermost].fixed();
    double vectors = static_cast<double>(elements) / width * ceilDiv(width, lanes);
    double cycles = vectors * stage.getBody()->getOperations().size() / 2;
    if (!anchor)
      return cycles;
    int64_t steps = countSteps(anchor) / wordLength(anchor);
    RegisterTileAttr tile = stage.getTileAttr();
    if (!tile)
      return elements * (static_cast<double>(steps) / lanes + 8.0 / width);
    if (isChannelwise(anchor))
      return cycles + vectors * steps * 0.7;
    ProductShape shape{elements / width, width, steps};
    PackedFor packed{.vectors = std::min(tile.getVectors(), ceilDiv(width, lanes))};
    return cycles + chooseTile(shape, machine, packed).cyclesPerStep * steps;
  }

  const Machine &machine;
};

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
};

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
    Chain best;
    for (const Shape &block : candidateBlocks(stages))
      if (std::optional<double> cycles = costs.chained(stages, block);
          cycles && apart - *cycles > best.saving)
        best = {stages, block, apart - *cycles};
    if (best.saving > 0)
      chains.push_back(std::move(best));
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
