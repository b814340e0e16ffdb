#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/codegen/RegisterTile.h"
#include "dialect/Forms.h"
#include "dialect/PlanOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_VECTORIZEPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// Builds the loops that lead to each register tile of a nest.
class TileLoops {
public:
  TileLoops(LoopBuilder &b, const Nest &nest, const Machine &machine, bool parallel)
      : b(b), nest(nest), machine(machine), tiling(chooseTiling(nest, machine, parallel)),
        parallel(parallel) {
    tile.origin.resize(nest.parallelLoops);
  }

  void emit() {
    if (!parallel)
      return emitBlock({b.index(0), b.index(tiling.rowTiles)},
                       {b.index(0), b.index(tiling.columnTiles)});
    b.forAll(tiling.rowBlocks * tiling.columnBlocks, [&](Scalar task) {
      SmallVector<Scalar> at = b.delinearize(task, {tiling.rowBlocks, tiling.columnBlocks});
      Range rows = share(tiling.rowTiles, tiling.rowBlocks, at[0]);
      emitBlock(rows, share(tiling.columnTiles, tiling.columnBlocks, at[1]));
    });
  }

private:
  using Range = std::pair<Scalar, Scalar>;

  /// Larger and smaller blocks alternate, so that each thread's run of tasks weighs the same.
  Range share(int64_t tiles, int64_t blocks, Scalar block) {
    auto start = [&](Scalar i) { return (i * tiles).apply<arith::DivUIOp>(b.index(blocks)); };
    return {start(block), start(block + 1)};
  }

  void emitBlock(Range rows, Range columns) {
    auto emitTile = [&] { emitRegisterTile({b, nest, tiling, machine}, tile); };
    if (tiling.columnsOutside)
      forEachColumnTile(columns, [&] { forEachRowTile(rows, emitTile); });
    else
      forEachRowTile(rows, [&] { forEachColumnTile(columns, emitTile); });
  }

  /// Sets the origin along `outerLoops`, and returns the tile's number along its own loop.
  Scalar locate(Scalar number, Dims outerLoops, int64_t tiles) {
    Shape extents = permute(nest.extents, outerLoops);
    extents.push_back(tiles);
    SmallVector<Scalar> digits = b.delinearize(number, extents);
    for (auto [loop, digit] : llvm::zip(outerLoops, digits))
      tile.origin[loop] = digit;
    return digits.back();
  }

  /// Tiles share code if they have as many rows, and meet the padding in the same way.
  SmallVector<Run> rowRuns(EvenSplit split) {
    const Bound *bound = llvm::find_if(nest.bounds, [&](const Bound &x) {
      return x.outputLoop >= 0 && x.outputLoop == tiling.rowLoop;
    });
    if (bound == nest.bounds.end())
      return split.runs();
    return findRuns(split.parts, [&](int64_t part) {
      Shape signature{split.size(part)};
      for (int64_t tap = 0; tap < nest.extents[bound->tapLoop]; ++tap) {
        auto [first, end] = rowsInside(*bound, split.start(part), split.size(part), tap);
        signature.append({first, end});
      }
      return signature;
    });
  }

  void forEachRowTile(Range range, function_ref<void()> body) {
    int64_t extent = tiling.rowLoop < 0 ? 1 : nest.extents[tiling.rowLoop];
    EvenSplit split{extent, ceilDiv(extent, tiling.rows)};
    b.forEach(range.first, range.second, [&](Scalar number) {
      if (prefetches()) {
        tile.turn = number - range.first;
        tile.turns = tiling.rowTiles / tiling.rowBlocks;
      }
      Scalar part = locate(number, tiling.outerRowLoops, split.parts);
      if (tiling.rowLoop >= 0)
        tile.origin[tiling.rowLoop] = split.start(part);
      b.dispatch(part, rowRuns(split), [&](Run run) {
        tile.firstRow = split.start(run.first);
        tile.rows = split.size(run.first);
        body();
      });
    });
  }

  void forEachColumnTile(Range range, function_ref<void()> body) {
    bool spansColumns = tiling.vectorLoop >= 0 && !tiling.reducesLanes;
    int64_t extent = spansColumns ? nest.extents[tiling.vectorLoop] : 1, width = tiling.columns();
    SmallVector<Run> runs;
    if (extent >= width)
      runs.push_back({0, extent / width});
    if (extent % width != 0)
      runs.push_back({extent / width, 1});
    b.forEach(range.first, range.second, [&](Scalar number) {
      Scalar part = locate(number, tiling.outerColumnLoops, ceilDiv(extent, width));
      if (spansColumns)
        tile.origin[tiling.vectorLoop] = part * width;
      b.dispatch(part, runs, [&](Run run) {
        tile.columns = std::min(width, extent - run.first * width);
        body();
      });
    });
  }

  bool prefetches() const {
    return tiling.columnsOutside && nest.inputs[1].panelColumns == tiling.columns() &&
           nest.inputs[1].panelSize * 4 <= machine.l2Bytes / 2 && tiling.rowTiles > 1;
  }

  LoopBuilder &b;
  const Nest &nest;
  const Machine &machine;
  Tiling tiling;
  bool parallel;
  TileInstance tile;
};

void vectorize(NestOp op, const Machine &machine) {
  SmallVector<linalg::GenericOp> parts(op.getOps<linalg::GenericOp>());
  IRRewriter rewriter(op);
  rewriter.setInsertionPointToEnd(op.getBody());
  LoopBuilder b(rewriter, op.getLoc());
  TileLoops(b, Nest::of(op), machine, /*parallel=*/isa<KernelOp>(op->getParentOp())).emit();
  for (linalg::GenericOp part : parts)
    rewriter.eraseOp(part);
  rewriter.inlineBlockBefore(op.getBody(), op);
  rewriter.eraseOp(op);
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    for (Region &region : op.getRegions())
      llvm::for_each(region, eraseDeadOps);
    if (op.getNumRegions() == 0 && isOpTriviallyDead(&op))
      op.erase();
  }
}

struct Vectorize : impl::VectorizePassBase<Vectorize> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)))
      return signalPassFailure();
    Machine machine = getMachine(getOperation());
    for (auto kernel : getOperation().getOps<KernelOp>()) {
      kernel.walk([&](NestOp op) { vectorize(op, machine); });
      eraseDeadOps(*kernel.getBody());
    }
  }
};

} // namespace
} // namespace tcc
