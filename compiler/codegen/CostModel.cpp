// Estimates in cycles, for a core that does two multiply-adds and two vector loads per cycle with a
// latency of four. That fits the cores of the last ten years well enough to rank the choices.

#include "compiler/codegen/CostModel.h"

#include "compiler/codegen/Dots.h"
#include "compiler/lowering/Loops.h"
#include "dialect/ConvOps.h"

#include "mlir/IR/Operation.h"

namespace tcc {
namespace {

constexpr double latency = 4;
constexpr double memoryBytesPerCycle = 5;

double tileCycles(int64_t rows, int64_t vectors) {
  double multiplyAdds = rows * vectors / 2.0, loads = (rows + vectors) / 2.0;
  // Loads are never hidden entirely, and a vector costs more cache bandwidth than a broadcast.
  return std::max({multiplyAdds, loads, latency}) + 0.06 * rows + 0.15 * vectors + 0.1;
}

double panelCycles(int64_t rows, int64_t tileRows, int64_t vectors) {
  EvenSplit split{rows, ceilDiv(rows, tileRows)};
  double cycles = 0;
  for (Run run : split.runs())
    cycles += run.count * tileCycles(split.size(run.first), vectors);
  return cycles;
}

} // namespace

int64_t chooseLanes(int64_t extent, int64_t elementBytes, const Machine &machine) {
  return std::min<int64_t>(machine.vectorBytes / std::max<int64_t>(elementBytes, 4),
                           llvm::PowerOf2Ceil(extent));
}

TileChoice chooseTile(const ProductShape &shape, const Machine &machine, PackedFor packed) {
  int64_t lanes = chooseLanes(shape.columns, shape.elementBytes, machine);
  int64_t allVectors = ceilDiv(shape.columns, lanes);
  // Without a dot instruction, each word is split in two with a mask, and multiplied twice.
  bool lacksDot = shape.wordsOf && !hasDotInstruction(machine, *shape.wordsOf, lanes);
  bool addsShorts = lacksDot && shape.hasSmallPairs && hasShortDot(machine, lanes);
  bool splitsWords = lacksDot && !addsShorts;
  TileChoice best;
  for (int64_t vectors = 1; vectors <= std::min<int64_t>(allVectors, 8); ++vectors) {
    if (packed.vectors && vectors != packed.vectors)
      continue;
    if (std::max(packed.panelColumns, shape.panelColumns) % (vectors * lanes) != 0)
      continue;
    // Beside the accumulators: the weights, one broadcast, and without FMA one product.
    int64_t spare = machine.vectorRegisters -
                    (shape.rows > 1 ? vectors * shape.weightRegisters : 0) - 1 - !machine.hasFma;
    // Decoding takes a constant and a partial result.
    if (shape.weightRegisters > 1)
      spare -= 2;
    if (spare < vectors && best.rows > 0 && shape.weightRegisters > 1)
      break;
    if (splitsWords)
      spare -= vectors + 4;
    if (addsShorts)
      spare -= 2;
    // Each column's excess is a sum too; see `makeDotsSigned`.
    if (shape.wordsOf == DType::U8 && machine.hasOnlySignedDot)
      spare -= vectors + 1;
    spare -= machine.registersLoadedAhead;
    int64_t rows =
        std::min({std::max<int64_t>(spare / vectors, 1), shape.rows, machine.mostTileRows});
    // An open count of rows takes tiles of a few sizes below the largest, which must cover it well.
    if (shape.hasOpenRows)
      rows = std::min<int64_t>(rows, shape.hasShortRows ? 4 : vectors == 1 ? 8 : 6);
    // Rows a page apart compete for one set of the first-level cache.
    if (shape.rowStrideBytes > 0 && shape.rowStrideBytes % 4096 == 0)
      rows = std::min(rows, std::max<int64_t>(machine.l1Bytes / 4096 * 5 / 6, 7));
    int64_t panels = allVectors / vectors;
    double cycles = panels * panelCycles(shape.rows, rows, vectors);
    if (int64_t rest = allVectors % vectors)
      cycles += panelCycles(shape.rows, rows, rest);
    if (addsShorts)
      cycles *= 2;
    if (splitsWords)
      cycles = 2 * cycles + ceilDiv(allVectors, vectors) * shape.rows +
               allVectors * ceilDiv(shape.rows, rows);
    // A panel that outgrows the cache is read from farther away by every tile.
    int64_t panelBytes = shape.steps * vectors * lanes * shape.elementBytes;
    if (shape.rows > rows && panelBytes > machine.l1Bytes / 2)
      cycles *= 1 + (panelBytes > machine.l2Bytes / 2 ? 0.3 : 0.1) / rows;
    // A single row waits for its weights, which more panels let more threads fetch.
    if (shape.rows == 1 && panelBytes > 2 * machine.l1Bytes && panels < 3)
      cycles *= 4 - panels;
    if (best.rows == 0 || cycles < best.cyclesPerStep)
      best = {rows, vectors, lanes, cycles};
  }
  return best;
}

TileChoice chooseChannelwiseTile(int64_t channels, int64_t taps, int64_t elementBytes,
                                 const Machine &machine) {
  int64_t spare = machine.vectorRegisters - std::min<int64_t>(taps, 7) - 2;
  return {std::min<int64_t>(spare, 16), 1, chooseLanes(channels, elementBytes, machine)};
}

TileChoice chooseSummingTile(int64_t channels, const Machine &machine) {
  int64_t lanes = chooseLanes(channels, 4, machine), vectors = ceilDiv(channels, lanes);
  return {1, ceilDiv(vectors, ceilDiv(vectors, machine.vectorRegisters * 3 / 4)), lanes};
}

double streamingCycles(int64_t weightBytes) { return weightBytes / memoryBytesPerCycle; }

double withStreaming(double cycles, int64_t weightBytes) {
  double waiting = streamingCycles(weightBytes);
  return std::max(cycles, waiting) + 0.3 * std::min(cycles, waiting);
}

ConvShape ConvShape::of(mlir::Operation *conv) {
  Shape result =
      typicalShapeOf(mlir::isa<CorrelateOp>(conv) ? conv->getOperand(1) : conv->getResult(0));
  return {result[0], result[2],
          result[3], typicalShapeOf(conv->getOperand(0))[1],
          result[1], tcc::isOpen(conv->getResult(0))};
}

WinogradChoice chooseWinograd(const ConvShape &shape, int64_t size, const Machine &machine,
                              WinogradWishes wishes) {
  int64_t side = size + 2, pointBytes = side * side * 4;
  int64_t across = ceilDiv(shape.width, size), rows = shape.images * ceilDiv(shape.height, size);
  int64_t lanes = machine.vectorBytes / 4;
  WinogradChoice choice{size};

  // A task that transforms its own input reads all the weights, so it needs enough tiles to pay for
  // them, and there must be enough such tasks. Otherwise it is the input that all tasks read.
  constexpr int64_t fewestTiles = 14, fewestTasks = 6, sharedTasks = 16;
  choice.shared =
      wishes.shared.value_or(rows * across < std::max(fewestTasks * fewestTiles, shape.filters));
  int64_t depth = choice.shared ? 2 * lanes + 16 : shape.channels;
  int64_t tiles = std::max(machine.l2Bytes / 2 / (pointBytes * depth), fewestTiles);
  if (!choice.shared)
    tiles = std::min(tiles, std::max(rows * across / (4 * fewestTasks), fewestTiles));
  else if (int64_t blocks = ceilDiv(shape.filters, 2 * lanes); blocks < sharedTasks)
    tiles = std::min(tiles, std::max(roundUp(ceilDiv(rows * across * blocks, sharedTasks), across),
                                     2 * fewestTiles));
  tiles = std::max<int64_t>(std::lround(std::min(tiles, rows * across) * wishes.band), 1);
  choice.strip = ceilDiv(across, ceilDiv(across, tiles));
  int64_t strips = rows * ceilDiv(across, choice.strip);
  int64_t bands = ceilDiv(strips, std::max<int64_t>(tiles / choice.strip, 1));
  choice.band = ceilDiv(strips, bands);

  ProductShape product{choice.band * choice.strip, shape.filters, shape.channels};
  product.rowStrideBytes = shape.channels * 4;
  product.hasOpenRows = shape.isOpen;
  choice.tile = chooseTile(product, machine, {.vectors = wishes.vectors});
  // Every panel is computed whole here, so a width that leaves a rest must beat one that does not.
  auto padding = [&](int64_t columns) { return roundUp(shape.filters, columns) - shape.filters; };
  while (!wishes.vectors && choice.tile.vectors > 1 &&
         padding(choice.tile.columns()) > padding(choice.tile.lanes) + shape.filters / 32) {
    choice.tile = chooseTile(product, machine, {.vectors = choice.tile.vectors - 1});
  }
  int64_t columns = choice.tile.columns();
  bool canWiden = columns < 32 && padding(2 * columns) == padding(columns) &&
                  (!choice.shared || bands * shape.filters / (2 * columns) >= sharedTasks);
  choice.filters = canWiden ? 2 * columns : columns;
  if (wishes.filters)
    choice.filters = wishes.filters;

  int64_t filters = roundUp(shape.filters, choice.filters);
  choice.weightBytes = pointBytes * shape.channels * filters;
  double products = choice.tile.cyclesPerStep * (shape.channels + 4) * side * side * bands;
  double stores = ceilDiv(shape.channels, lanes) * side * (size + side) +
                  ceilDiv(filters, lanes) * size * (size + side);
  choice.cycles = withStreaming(products, choice.weightBytes) + 2 * stores * strips * choice.strip;
  // A larger map than the typical one should fill its bands as well.
  if (shape.isOpen)
    choice.band = std::max(choice.band, tiles / choice.strip);
  return choice;
}

std::optional<WinogradChoice> chooseWinogradGradient(const ConvShape &shape, int64_t parts,
                                                     const Machine &machine) {
  constexpr int64_t size = 4, points = 36, longestStrip = 16, mostBytes = 256 << 20;
  // What a product's transform to taps costs, in its own steps.
  constexpr int64_t stepsOfTaps = 16;
  auto blockOf = [](int64_t extent, int64_t most) {
    while (most > 0 && extent % most != 0)
      most -= 16;
    return most;
  };
  int64_t across = ceilDiv(shape.width, size), perRow = ceilDiv(across, longestStrip);
  WinogradChoice choice{size, ceilDiv(across, perRow), blockOf(shape.channels, 64),
                        blockOf(shape.filters, 32), /*shared=*/true};
  int64_t tiles = shape.images * ceilDiv(shape.height, size) * perRow * choice.strip;
  if (choice.band == 0 || choice.filters == 0 ||
      tiles * points * 4 * (shape.channels + shape.filters) > mostBytes ||
      points * (tiles + parts * stepsOfTaps) >
          9 * shape.images * shape.height * shape.width * 2 / 3)
    return std::nullopt;
  choice.tile = chooseTile({choice.band, choice.filters, tiles / parts}, machine,
                           {.panelColumns = choice.filters});
  return choice;
}

} // namespace tcc
