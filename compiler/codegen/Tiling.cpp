#include "compiler/codegen/Tiling.h"

#include "compiler/codegen/CostModel.h"

using namespace mlir;

namespace tcc {

int64_t elementBytes(const Access &access) {
  return cast<MemRefType>(access.buffer.getType()).getElementTypeBitWidth() / 8;
}

bool isFar(const Access &access, const Machine &machine) {
  int64_t bytes = cast<MemRefType>(access.buffer.getType()).getNumElements() * elementBytes(access);
  return isa<BlockArgument>(access.buffer) && bytes > machine.l2Bytes * 3 / 4;
}

namespace {

/// A smaller task would spend a noticeable share of its time being handed out.
constexpr double cyclesPerTask = 4000;
constexpr int64_t mostTasks = 256;
/// Fewer tasks leave threads idle, so a nest is then cut along its other axis too.
constexpr int64_t fewestTasks = 64;
/// Each block of rows reads all of the streaming weights again, so it needs several tiles. The
/// parts of a block follow one another, and read them again only if threads share the block.
constexpr int64_t fewestTilesPerBlock = 8;
constexpr int64_t fewestTilesPerPart = 3;

// Cycles of a core that starts two vector operations or loads in each, and one store.
constexpr double opCycles = 0.5;
constexpr double loadCycles = 0.5;
constexpr double storeCycles = 1;
/// For each lane of a gather, and of a strided access in units of a whole vector's.
constexpr double gatheredLaneCycles = 2;
constexpr double stridedLaneCost = 1.5;
/// To join the lanes of a partial result, and for an element that no vector can take.
constexpr double joinCycles = 8;
constexpr double scalarCycles = 8;

/// This many independent chains hide the latency of an addition.
constexpr int64_t independentSums = 8;
/// A loop at least this long fills the rows of a tile well enough.
constexpr int64_t usefulRows = 4;
/// Transposing in registers pays from this many rows on.
constexpr int64_t fewestTransposedRows = 8;
/// The rows of a product's tile share their loads of weights, which gains up to this factor.
constexpr int64_t mostSharingGain = 3;

// Formulas by their cycles: worth interleaving, too long to stand beside the accumulators, and so
// long that one vector keeps the core busy.
constexpr double longFormula = 4;
constexpr double spillingFormula = 6;
constexpr double hugeFormula = 48;

/// A tile at a border needs no more rows than this, so that short rows have room for both.
constexpr int64_t fewestEdgeRows = 3;
/// From this many rows on, parts of even size never have two rows fewer than a tile.
constexpr int64_t manyRows = 512;

/// An open stride is never one, whatever its typical value.
int64_t plannedStride(Extent stride) {
  return stride.isFixed() ? stride.fixed() : std::max<int64_t>(stride.typical(), 16);
}

/// The room that a loop offers to a tile.
int64_t roomAlong(const Nest &nest, int64_t loop) {
  return std::clamp<int64_t>(nest.extents[loop].most(), 1, maxElements);
}

double typicalCount(const Nest &nest, int64_t loops) {
  double count = 1;
  for (int64_t loop = 0; loop < loops; ++loop)
    count *= nest.typicalExtent(loop);
  return count;
}

double formulaCycles(Block *formula) {
  double cycles = 0;
  if (formula)
    for (Operation &op : formula->without_terminator())
      if (!op.hasTrait<OpTrait::ConstantLike>())
        cycles += opCycles;
  return cycles;
}

bool variesAlong(const Nest &nest, Value value, int64_t loop, DenseSet<Value> &seen) {
  if (!seen.insert(value).second)
    return false;
  if (auto input = nest.inputOf.find(value); input != nest.inputOf.end())
    if (nest.inputs[input->second].strides[loop] != 0)
      return true;
  Operation *op = value.getDefiningOp();
  return op && llvm::any_of(op->getOperands(), [&](Value x) {
           return !isa<MemRefType>(x.getType()) && variesAlong(nest, x, loop, seen);
         });
}

/// The estimated cycles of the whole nest with vectors along `loop`.
double cyclesAlong(const Nest &nest, int64_t loop, int64_t lanes) {
  auto accessCycles = [&](const Access &access, double contiguous) {
    DenseSet<Value> seen;
    if (llvm::any_of(access.indirect,
                     [&](auto x) { return variesAlong(nest, x.first, loop, seen); }))
      return gatheredLaneCycles * lanes;
    int64_t stride = plannedStride(access.laneStride(loop));
    return stride <= 1 ? contiguous : stridedLaneCost * contiguous * std::min(lanes, 2 * stride);
  };
  double step = formulaCycles(nest.step), finish = formulaCycles(nest.finish) + 1;
  for (auto [index, input] : llvm::enumerate(nest.inputs))
    (index < nest.stepInputs ? step : finish) += accessCycles(input, loadCycles);
  for (const Access &output : nest.outputs)
    finish += accessCycles(output, storeCycles);

  double results = typicalCount(nest, nest.parallelLoops), steps = typicalCount(nest, nest.loops());
  double share =
      static_cast<double>(ceilDiv(nest.typicalExtent(loop), lanes)) / nest.typicalExtent(loop);
  if (loop < nest.parallelLoops)
    return (steps * step + results * finish) * share;
  return steps * step * share + results * (formulaCycles(nest.finish) + joinCycles);
}

/// Returns the estimated cycles of the nest.
double chooseVectorLoop(const Nest &nest, const Machine &machine, Tiling &tiling) {
  Value element = nest.narrowTerm ? nest.narrowTerm : nest.initial;
  int64_t bytes = element ? element.getType().getIntOrFloatBitWidth() / 8 : 4;
  double best = typicalCount(nest, nest.loops()) * scalarCycles;
  for (int64_t loop = nest.loops() - 1; loop >= 0; --loop) {
    if (nest.tile ? loop != nest.vectorLoop : nest.isBounded(loop))
      continue;
    int64_t lanes =
        nest.tile ? nest.tile.getLanes() : chooseLanes(roomAlong(nest, loop), bytes, machine);
    double cycles = cyclesAlong(nest, loop, lanes);
    if (tiling.vectorLoop < 0 || cycles < best)
      std::tie(best, tiling.vectorLoop, tiling.lanes) = std::tuple(cycles, loop, lanes);
  }
  tiling.reducesLanes = tiling.vectorLoop >= nest.parallelLoops;
  return best;
}

/// The second factor of a scheduled product, which a tile's rows must share. Any later inputs of
/// the step are further parts of the two.
const Access *weightsOf(const Nest &nest) {
  return nest.tile && nest.stepInputs >= 2 ? &nest.inputs[1] : nullptr;
}

/// A loop along which some access is contiguous that is scattered along the vector loop.
int64_t transposedLoop(const Nest &nest, const Tiling &tiling) {
  for (const Access &access : llvm::concat<const Access>(nest.inputs, nest.outputs))
    for (int64_t loop = 0; loop < nest.parallelLoops; ++loop)
      if (loop != tiling.vectorLoop && access.strides[loop] == 1 &&
          plannedStride(access.strides[tiling.vectorLoop]) > 1)
        return loop;
  return -1;
}

void chooseRegisterTile(const Nest &nest, Tiling &tiling) {
  const Access *weights = weightsOf(nest);
  for (int64_t loop = 0; loop < nest.parallelLoops; ++loop)
    if (loop != tiling.vectorLoop && !(weights && weights->strides[loop] != 0) &&
        (tiling.rowLoop < 0 ||
         nest.typicalExtent(loop) >= std::min(nest.typicalExtent(tiling.rowLoop), usefulRows)))
      tiling.rowLoop = loop;
  if (tiling.vectorLoop < 0)
    return;

  int64_t rowExtent = tiling.rowLoop < 0 ? 1 : roomAlong(nest, tiling.rowLoop);
  if (nest.tile) {
    tiling.rows = nest.tile.getRows();
    tiling.vectors = nest.tile.getVectors();
    return;
  }
  if (nest.step) {
    tiling.rows = std::min(rowExtent, nest.bounds.empty() ? usefulRows : independentSums);
    if (!tiling.reducesLanes && nest.loops() == nest.parallelLoops + 1 && nest.bounds.empty() &&
        nest.typicalExtent(tiling.vectorLoop) >= independentSums * tiling.lanes)
      tiling.rows = 1;
    tiling.vectors =
        nest.narrowTerm && tiling.reducesLanes ? mostNarrowTerms : independentSums / tiling.rows;
    // Few results, each of many terms, would otherwise make a single task.
    if (!tiling.reducesLanes && tiling.rows == 1 &&
        typicalCount(nest, nest.parallelLoops) < independentSums * independentSums * tiling.lanes)
      tiling.vectors /= 2;
  } else if (int64_t loop = transposedLoop(nest, tiling); loop >= 0) {
    tiling.rowLoop = loop;
    tiling.rows = std::min(roomAlong(nest, loop), std::max(tiling.lanes, fewestTransposedRows));
  } else {
    double cycles = formulaCycles(nest.finish);
    tiling.vectors = cycles > hugeFormula ? 1 : nest.outputs.size() > 1 ? 2 : 4;
  }
  tiling.vectors =
      std::min(tiling.vectors, ceilDiv(roomAlong(nest, tiling.vectorLoop), tiling.lanes));
}

void cutOpenRows(const Nest &nest, Tiling &tiling) {
  const Bound *bound = nest.boundAlong(tiling.rowLoop);
  if (tiling.rowLoop < 0 ||
      (nest.extents[tiling.rowLoop].isFixed() && (!bound || bound->isFixed())))
    return;
  RowCuts &cuts = tiling.cuts;
  cuts.isOpen = true;
  Extent extent = nest.extents[tiling.rowLoop];
  int64_t typical = nest.typicalExtent(tiling.rowLoop);
  int64_t rows = tiling.rows = nest.step ? std::min(tiling.rows, independentSums) : tiling.rows;
  if (bound && bound->start.isFixed()) {
    int64_t before = ceilDiv(-bound->start.fixed(), bound->outputStep),
            after = ceilDiv(bound->overhang, bound->outputStep);
    int64_t edge = std::min(std::max(typical / 4, fewestEdgeRows), rows);
    cuts.first = before > 0 ? std::max(before, std::min(edge + 1, rows)) : 0;
    cuts.last = after > 0 ? std::max(after, edge) : 0;
    cuts.hasEdges = std::max(before, after) > rows
                        ? 0
                        : Claim::atMost(cuts.first + cuts.last, extent).asNumber();
  } else if (bound) {
    cuts.hasEdges = 0;
  }
  cuts.middle = extent - cuts.hasEdges * (cuts.first + cuts.last);
  cuts.parts = ceilDiv(cuts.middle, rows);

  // Parts of even size are nearly whole tiles. Without a product, single rows cost little more.
  cuts.sizes = {rows};
  if (weightsOf(nest) && nest.inputs[0].strides[tiling.vectorLoop] == 0)
    cuts.sizes.append({rows - 1, typical < manyRows ? rows - 2 : 1,
                       rows > 6 || typical < 4 * rows ? rows / 2 : 1});
  else if (nest.tile)
    cuts.sizes.append({rows / 2, rows / 4});
  llvm::erase_if(cuts.sizes, [&](int64_t size) { return size < 2 || cuts.hasEdges == 0; });
  cuts.sizes.erase(llvm::unique(cuts.sizes), cuts.sizes.end());
}

/// A power of two of tasks shares out evenly among the usual numbers of threads, and an even number
/// nearly so.
Extent countTasks(const Nest &nest, double cycles) {
  if (nest.extents.isFixed())
    return llvm::bit_floor<uint64_t>(std::clamp<double>(cycles / cyclesPerTask, 1, mostTasks));
  auto stepsPerPair =
      static_cast<int64_t>(2 * cyclesPerTask * typicalCount(nest, nest.loops()) / cycles) + 1;
  return smaller(larger(floorDiv(nest.extents.count(), stepsPerPair) * 2, 1), mostTasks);
}

void assignAxes(const Nest &nest, Tiling &tiling) {
  const Access *weights = weightsOf(nest);
  if (tiling.rowLoop >= 0)
    tiling.rowTiles = tiling.cuts.isOpen ? tiling.cuts.count()
                                         : ceilDiv(nest.extents[tiling.rowLoop], tiling.rows);
  if (tiling.vectorLoop >= 0 && !tiling.reducesLanes)
    tiling.columnTiles = ceilDiv(nest.extents[tiling.vectorLoop], tiling.columns());
  for (int64_t loop = 0; loop < nest.parallelLoops; ++loop) {
    if (loop == tiling.rowLoop || loop == tiling.vectorLoop)
      continue;
    bool isColumn = weights ? weights->strides[loop] != 0 : loop > tiling.rowLoop;
    (isColumn ? tiling.outerColumnLoops : tiling.outerRowLoops).push_back(loop);
    (isColumn ? tiling.columnTiles : tiling.rowTiles) *= nest.extents[loop];
  }
}

/// The bytes that an access touches over the whole nest, at most.
int64_t footprint(const Nest &nest, const Access &access) {
  int64_t visited = 1, span = 1;
  for (auto [loop, stride] : llvm::enumerate(access.strides.typical())) {
    int64_t extent = nest.typicalExtent(loop);
    visited *= stride == 0 ? 1 : extent;
    span += std::abs(stride) * (extent - 1);
  }
  return (access.panelSize ? visited : std::min(visited, span)) * elementBytes(access);
}

/// The same for all parts of a product's weights, or of its other factor.
int64_t factorBytes(const Nest &nest, const Tiling &tiling, bool ofWeights) {
  int64_t bytes = 0;
  for (const Access &part : ArrayRef(nest.inputs).take_front(nest.stepInputs))
    if ((part.strides[tiling.vectorLoop] != 0) == ofWeights)
      bytes += footprint(nest, part);
  return bytes;
}

} // namespace

Tiling chooseTiling(const Nest &nest, const Machine &machine, bool parallel) {
  Tiling tiling;
  double cycles = chooseVectorLoop(nest, machine, tiling);
  chooseRegisterTile(nest, tiling);
  cutOpenRows(nest, tiling);
  assignAxes(nest, tiling);
  if (formulaCycles(nest.finish) > longFormula && nest.outputs.size() == 1)
    tiling.interleave = machine.vectorRegisters / 4;

  tiling.rollsEpilogue =
      nest.tile && tiling.interleave > 1 && formulaCycles(nest.finish) > spillingFormula;
  const Access *weights = weightsOf(nest);
  bool isProduct = weights && nest.inputs[0].strides[tiling.vectorLoop] == 0;
  if (isProduct) {
    cycles /= std::min(tiling.rows, mostSharingGain);
    int64_t weightBytes = factorBytes(nest, tiling, /*ofWeights=*/true);
    if (tiling.rowTiles == 1)
      cycles = std::max(cycles, streamingCycles(weightBytes));
    bool isBatched =
        !tiling.outerColumnLoops.empty() && tiling.outerColumnLoops[0] < tiling.rowLoop;
    tiling.columnsOutside = isBatched || weightBytes > machine.l2Bytes / 4;
    const Access &rows = nest.inputs[0];
    tiling.prefetchesRows = !tiling.columnsOutside && tiling.rowLoop >= 0 && isFar(rows, machine) &&
                            nest.loops() == nest.parallelLoops + 1 && rows.strides.back() == 1 &&
                            nest.extents.back().isFixed() && tiling.columnTiles.isFixed() &&
                            rows.strides[tiling.rowLoop].most() <= 2 * nest.extents.back().fixed();
  }
  if (!parallel)
    return tiling;

  Extent tasks = countTasks(nest, cycles);
  if (tiling.columnsOutside) {
    // The rows of a block stay in cache while the panels go by.
    int64_t bytes = factorBytes(nest, tiling, /*ofWeights=*/false) * 2;
    Extent needed = ceilDiv(bytes, machine.l2Bytes),
           mostBlocks = ceilDiv(tiling.rowTiles, fewestTilesPerBlock);
    if (!tiling.rowTiles.isFixed())
      needed = ceilDiv(tiling.rowTiles, tiling.rowTiles.typical() * machine.l2Bytes / bytes);
    tiling.rowBlocks = smaller(larger(needed, 1), mostBlocks);
    tiling.columnBlocks = smaller(tiling.columnTiles, ceilDiv(tasks, tiling.rowBlocks));
    Extent enough = floorDiv(smaller(tasks, fewestTasks), tiling.rowBlocks * tiling.columnBlocks),
           mostParts = floorDiv(tiling.rowTiles, tiling.rowBlocks * fewestTilesPerPart);
    tiling.rowParts = larger(smaller(enough, mostParts), 1);
  } else {
    tiling.rowBlocks = smaller(tiling.rowTiles, tasks);
    Extent hasFew = Claim::atMost(tiling.rowBlocks, fewestTasks - 1).asNumber();
    tiling.columnBlocks =
        larger(hasFew * smaller(tiling.columnTiles, ceilDiv(tasks, tiling.rowBlocks)), 1);
  }
  return tiling;
}

} // namespace tcc
