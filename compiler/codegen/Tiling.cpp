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
constexpr double cyclesPerTask = 8000;
constexpr int64_t mostTasks = 256;
/// Fewer tasks leave threads idle, so a nest is then cut along its other axis too. Each block of
/// rows reads all of the streaming weights again, so it needs several tiles.
constexpr int64_t fewestRowBlocks = 16;
constexpr int64_t fewestStreamingTasks = 32;
constexpr int64_t fewestTilesPerPanel = 8;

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
    int64_t stride = access.laneStride(loop);
    return stride <= 1 ? contiguous : stridedLaneCost * contiguous * std::min(lanes, 2 * stride);
  };
  double step = formulaCycles(nest.step), finish = formulaCycles(nest.finish) + 1;
  for (auto [index, input] : llvm::enumerate(nest.inputs))
    (index < nest.stepInputs ? step : finish) += accessCycles(input, loadCycles);
  for (const Access &output : nest.outputs)
    finish += accessCycles(output, storeCycles);

  Dims extents = nest.extents;
  double results = product(extents.take_front(nest.parallelLoops)), steps = product(extents);
  double share = static_cast<double>(ceilDiv(extents[loop], lanes)) / extents[loop];
  if (loop < nest.parallelLoops)
    return (steps * step + results * finish) * share;
  return steps * step * share + results * (formulaCycles(nest.finish) + joinCycles);
}

/// Returns the estimated cycles of the nest.
double chooseVectorLoop(const Nest &nest, const Machine &machine, Tiling &tiling) {
  Value element = nest.narrowTerm ? nest.narrowTerm : nest.initial;
  int64_t bytes = element ? element.getType().getIntOrFloatBitWidth() / 8 : 4;
  double best = product(nest.extents) * scalarCycles;
  for (int64_t loop = nest.loops() - 1; loop >= 0; --loop) {
    if (nest.tile ? loop != nest.vectorLoop : nest.isBounded(loop))
      continue;
    int64_t lanes =
        nest.tile ? nest.tile.getLanes() : chooseLanes(nest.extents[loop], bytes, machine);
    double cycles = cyclesAlong(nest, loop, lanes);
    if (tiling.vectorLoop < 0 || cycles < best)
      std::tie(best, tiling.vectorLoop, tiling.lanes) = std::tuple(cycles, loop, lanes);
  }
  tiling.reducesLanes = tiling.vectorLoop >= nest.parallelLoops;
  return best;
}

/// The second factor of a scheduled product, which a tile's rows must share.
const Access *weightsOf(const Nest &nest) {
  return nest.tile && nest.stepInputs == 2 ? &nest.inputs[1] : nullptr;
}

/// A loop along which some access is contiguous that is scattered along the vector loop.
int64_t transposedLoop(const Nest &nest, const Tiling &tiling) {
  for (const Access &access : llvm::concat<const Access>(nest.inputs, nest.outputs))
    for (int64_t loop = 0; loop < nest.parallelLoops; ++loop)
      if (loop != tiling.vectorLoop && access.strides[loop] == 1 &&
          access.strides[tiling.vectorLoop] > 1)
        return loop;
  return -1;
}

void chooseRegisterTile(const Nest &nest, Tiling &tiling) {
  const Access *weights = weightsOf(nest);
  for (int64_t loop = 0; loop < nest.parallelLoops; ++loop)
    if (loop != tiling.vectorLoop && !(weights && weights->strides[loop] != 0) &&
        (tiling.rowLoop < 0 ||
         nest.extents[loop] >= std::min(nest.extents[tiling.rowLoop], usefulRows)))
      tiling.rowLoop = loop;
  if (tiling.vectorLoop < 0)
    return;

  int64_t rowExtent = tiling.rowLoop < 0 ? 1 : nest.extents[tiling.rowLoop];
  if (nest.tile) {
    tiling.rows = nest.tile.getRows();
    tiling.vectors = nest.tile.getVectors();
    return;
  }
  if (nest.step) {
    tiling.rows = std::min(rowExtent, nest.bounds.empty() ? usefulRows : independentSums);
    if (!tiling.reducesLanes && nest.loops() == nest.parallelLoops + 1 && nest.bounds.empty() &&
        nest.extents[tiling.vectorLoop] >= independentSums * tiling.lanes)
      tiling.rows = 1;
    tiling.vectors =
        nest.narrowTerm && tiling.reducesLanes ? mostNarrowTerms : independentSums / tiling.rows;
  } else if (int64_t loop = transposedLoop(nest, tiling); loop >= 0) {
    tiling.rowLoop = loop;
    tiling.rows = std::min(nest.extents[loop], std::max(tiling.lanes, fewestTransposedRows));
  } else {
    double cycles = formulaCycles(nest.finish);
    tiling.vectors = cycles > hugeFormula ? 1 : nest.outputs.size() > 1 ? 2 : 4;
  }
  tiling.vectors = std::min(tiling.vectors, ceilDiv(nest.extents[tiling.vectorLoop], tiling.lanes));
}

void assignAxes(const Nest &nest, Tiling &tiling) {
  const Access *weights = weightsOf(nest);
  if (tiling.rowLoop >= 0)
    tiling.rowTiles = ceilDiv(nest.extents[tiling.rowLoop], tiling.rows);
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
  for (auto [extent, stride] : llvm::zip(nest.extents, access.strides)) {
    visited *= stride == 0 ? 1 : extent;
    span += std::abs(stride) * (extent - 1);
  }
  return (access.panelSize ? visited : std::min(visited, span)) * elementBytes(access);
}

} // namespace

Tiling chooseTiling(const Nest &nest, const Machine &machine, bool parallel) {
  Tiling tiling;
  double cycles = chooseVectorLoop(nest, machine, tiling);
  chooseRegisterTile(nest, tiling);
  assignAxes(nest, tiling);
  if (formulaCycles(nest.finish) > longFormula && nest.outputs.size() == 1)
    tiling.interleave = machine.vectorRegisters / 4;

  tiling.rollsEpilogue =
      nest.tile && tiling.interleave > 1 && formulaCycles(nest.finish) > spillingFormula;
  const Access *weights = weightsOf(nest);
  bool isProduct = weights && nest.inputs[0].strides[tiling.vectorLoop] == 0;
  if (isProduct) {
    cycles /= std::min(tiling.rows, mostSharingGain);
    bool isBatched =
        !tiling.outerColumnLoops.empty() && tiling.outerColumnLoops[0] < tiling.rowLoop;
    tiling.columnsOutside = isBatched || footprint(nest, *weights) > machine.l2Bytes / 4;
    const Access &rows = nest.inputs[0];
    tiling.prefetchesRows = !tiling.columnsOutside && tiling.rowLoop >= 0 && isFar(rows, machine) &&
                            nest.loops() == nest.parallelLoops + 1 && rows.strides.back() == 1 &&
                            rows.strides[tiling.rowLoop] <= 2 * nest.extents.back();
  }
  if (!parallel)
    return tiling;

  // A power of two of tasks shares out evenly among the usual numbers of threads.
  int64_t tasks =
      llvm::bit_floor<uint64_t>(std::clamp<double>(cycles / cyclesPerTask, 1, mostTasks));
  if (tiling.columnsOutside) {
    // The rows of a block stay in cache while the panels go by.
    int64_t needed = ceilDiv(footprint(nest, nest.inputs[0]) * 2, machine.l2Bytes);
    tiling.rowBlocks =
        std::clamp<int64_t>(needed, 1, ceilDiv(tiling.rowTiles, fewestTilesPerPanel));
    tiling.columnBlocks = std::min(tiling.columnTiles, ceilDiv(tasks, tiling.rowBlocks));
    if (tiling.rowBlocks * tiling.columnBlocks < std::min(tasks, fewestStreamingTasks))
      tiling.rowBlocks =
          std::clamp<int64_t>(std::min(tasks, fewestStreamingTasks) / tiling.columnBlocks,
                              tiling.rowBlocks, ceilDiv(tiling.rowTiles, fewestTilesPerPanel));
  } else {
    tiling.rowBlocks = std::min(tiling.rowTiles, tasks);
    if (tiling.rowBlocks < fewestRowBlocks)
      tiling.columnBlocks = std::min(tiling.columnTiles, ceilDiv(tasks, tiling.rowBlocks));
  }
  return tiling;
}

} // namespace tcc
