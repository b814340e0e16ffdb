#include "compiler/codegen/ChainCosts.h"

#include "compiler/codegen/CostModel.h"
#include "dialect/Anchors.h"
#include "dialect/Blocks.h"
#include "dialect/Layout.h"
#include "dialect/Narrow.h"

using namespace mlir;

namespace tcc {
namespace {

/// Cycles to start a kernel on all threads and to wait for them, and to start a stage of a task.
constexpr double kernelCycles = 3000;
constexpr double stageCycles = 60;

int64_t bytesIn(const Box &box, Value tensor) {
  return box.size.count().fixed() * elementSize(dtypeOf(tensor));
}

/// How much longer the tasks take for leaving threads idle, on average over machines.
double idleFactor(double blocks, int64_t tasks, double cycles) {
  if (cycles < 4 * kernelCycles)
    return 1 + (tasks > 1) * 0.1;
  double sum = 0;
  for (auto [threads, weight] : {std::pair(1, 0.35), {2, 0.35}, {4, 0.1}, {8, 0.12}, {16, 0.08}})
    sum += weight * std::min<double>(ceilDiv(tasks, threads), blocks) * threads / blocks;
  return sum;
}

} // namespace

double ChainCosts::alone(FusedOp stage) const {
  double cycles = kernelCycles + compute(stage, Box::whole(shapeOf(stage.getValue())));
  for (Value tensor : llvm::concat<Value>(stage->getOperands(), stage->getResults()))
    cycles += traffic(bytesOf(tensor), bytesOf(tensor));
  return cycles;
}

std::optional<double> ChainCosts::chained(ArrayRef<FusedOp> stages, Dims block) const {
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

double ChainCosts::traffic(double bytes, int64_t workingSet) const {
  double perByte = workingSet <= machine.l1Bytes       ? 1.0 / 256
                   : workingSet <= machine.l2Bytes / 2 ? 1.0 / 64
                   : workingSet <= machine.l2Bytes     ? 1.0 / 40
                                                       : 1.0 / 16;
  return bytes * perByte;
}

double ChainCosts::compute(FusedOp stage, const Box &box) const {
  Operation *anchor = stage.getAnchor();
  int64_t lanes = machine.vectorBytes / 4, elements = box.size.count().fixed();
  int64_t innermost = Layout::inOrder(shapeOf(stage.getValue()), *stage.getOrder()).innermostDim();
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

} // namespace tcc
