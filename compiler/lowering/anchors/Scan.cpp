#include "compiler/lowering/anchors/Scan.h"

#include "dialect/ReduceOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// How many scans advance together: neighbours in memory, or else a few to hide the latency.
constexpr int64_t adjacentScans = 256;
constexpr int64_t distantScans = 4;
constexpr int64_t elementsPerTask = 1 << 14;

/// Runs blocks of scans side by side, a step at a time.
class ScanLowering {
public:
  ScanLowering(LinalgBuilder &b, BoundRegion &region)
      : b(b), region(region), op(region.anchor<ScanOp>()), shape(sizesOf(op)), grid(shape),
        epilogue(b, region, region.op.getYielded()) {
    grid[op.getDim()] = 1;
    across = op.getDim();
    for (int64_t dim : region.op.getOrderAttr().asArrayRef())
      if (grid[dim] != 1)
        across = dim;
    bool areAdjacent = region.result.layout.innermostDim() == across;
    scans = grid[across];
    widest = areAdjacent ? adjacentScans : distantScans;
    grid[across] = ceilDiv(scans, widest);
  }

  void build() {
    Extent count = grid.count(), tasks = smaller(count, ceilDiv(shape.count(), elementsPerTask));
    b.forAll(tasks, [&](Scalar task) {
      Scalar first = b.startOfPart(count, tasks, task);
      b.forEach(first, b.startOfPart(count, tasks, task + 1), [&](Scalar block) {
        SmallVector<Scalar> origin = b.delinearize(block, grid);
        Scalar part =
            std::exchange(origin[across], b.startOfPart(scans, grid[across], origin[across]));
        if (!scans.isFixed()) {
          Scalar width = b.startOfPart(scans, grid[across], part + 1) - origin[across];
          return buildBlock(origin, b.bind(width, floorDiv(scans, grid[across]).typical(), widest));
        }
        EvenSplit blocks{scans.fixed(), grid[across].fixed()};
        b.dispatch(part, blocks.runs(),
                   [&](Run run) { buildBlock(origin, blocks.size(run.first)); });
      });
    });
  }

private:
  void buildBlock(SmallVector<Scalar> position, Extent width) {
    Sizes step = Sizes::repeat(shape.size(), 1).with(across, width);
    DType dtype = isFloat(dtypeOf(op)) ? DType::F64 : dtypeOf(op);
    View totals = b.scratch(step, identityPermutation(step.size()),
                            storageType(toElementType(op.getContext(), dtype)));
    b.fill(totals, dtype, reductionIdentity(op.getKind(), dtype));
    b.forEach(shape[op.getDim()], [&](Scalar index) {
      position[op.getDim()] = index;
      auto here = [&](View view) {
        for (auto [dim, size] : llvm::enumerate(step))
          view = b.shifted(view, dim, position[dim]).sliced(dim, 0, size);
        return view;
      };
      SmallVector<View> inputs{totals, here(region.viewOf(op.getInput()))};
      llvm::append_range(inputs, llvm::map_range(epilogue.inputs(shape), here));
      b.map(inputs, {here(region.result), totals}, [&](ArrayRef<Scalar> x) {
        Scalar total = combine(op.getKind(), x[0], x[1].isFloat() ? x[1].toFloat(64) : x[1]);
        Scalar rounded = total.isFloat() ? total.toFloat(x[1].bits()) : total;
        return LinalgBuilder::Scalars{epilogue.build(x.drop_front(2), rounded), total};
      });
    });
  }

  LinalgBuilder &b;
  BoundRegion &region;
  ScanOp op;
  Sizes shape;
  /// How many blocks there are along each dimension.
  Sizes grid;
  RegionFormula epilogue;
  /// The dimension that a block spans, how many scans lie along it, and the most in a block.
  int64_t across;
  Extent scans;
  int64_t widest;
};

} // namespace

void lowerScan(LinalgBuilder &b, BoundRegion &region) { ScanLowering(b, region).build(); }

} // namespace tcc
