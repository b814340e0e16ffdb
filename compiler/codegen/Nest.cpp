#include "compiler/codegen/Nest.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace tcc {
namespace {

/// An index as a constant plus a multiple of each loop.
struct LinearIndex {
  Shape steps;
  int64_t start = 0;

  LinearIndex(AffineExpr expr, int64_t loops) : steps(loops, 0) { add(expr, 1); }

private:
  void add(AffineExpr expr, int64_t scale) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr)) {
      steps[loop.getPosition()] += scale;
    } else if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
      start += scale * constant.getValue();
    } else if (auto binary = cast<AffineBinaryOpExpr>(expr);
               expr.getKind() == AffineExprKind::Add) {
      add(binary.getLHS(), scale);
      add(binary.getRHS(), scale);
    } else {
      add(binary.getLHS(), scale * cast<AffineConstantExpr>(binary.getRHS()).getValue());
    }
  }
};

Access startOf(ViewOp view, int64_t loops) {
  return {view.getSource(), view.getOffset(), view.getStart(), Sizes::repeat(loops, 0)};
}

void addBound(Nest &nest, Dims steps, Extent low, Extent extent, int64_t overhang) {
  Bound bound{.start = -low, .extent = extent, .overhang = overhang};
  Extent last = -low;
  for (auto [loop, step] : llvm::enumerate(steps)) {
    last += step * (nest.extents[loop] - 1);
    if (step != 0 && loop >= nest.parallelLoops)
      std::tie(bound.tapLoop, bound.tapStep) = std::pair(loop, step);
    else if (step != 0 && nest.extents[loop] != 1)
      std::tie(bound.outputLoop, bound.outputStep) = std::pair(loop, step);
  }
  if (low != 0 || (overhang > 0 && !alwaysAtMost(last + 1, extent)))
    nest.bounds.push_back(bound);
}

Access accessOf(Nest &nest, linalg::GenericOp op, OpOperand &operand) {
  auto [view, panels, padded] = ViewParts::of(operand.get());
  Access access = startOf(view, nest.loops());
  Sizes strides = view.getStrides(), sizes = view.getSizes();
  if (panels) {
    access.panelColumns = view.getType().getShape().back();
    access.panelSize = strides.back() == 0 ? 0 : strides[panels.getDim()].fixed();
    strides[panels.getDim()] = floorDiv(strides[panels.getDim()], access.panelColumns);
    sizes[panels.getDim()] = panels.getType().getDimSize(panels.getDim());
  }
  for (auto [dim, expr] : llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
    LinearIndex index(expr, nest.loops());
    for (auto [total, step] : llvm::zip(access.strides, index.steps))
      total += step * strides[dim];
    access.base += index.start * strides[dim];
    if (padded) {
      Extent low = padded.getLow()[dim];
      access.base -= low * strides[dim];
      addBound(nest, index.steps, low, sizes[dim],
               padded.getType().getDimSize(dim) - (low + sizes[dim]).typical());
    }
  }
  return access;
}

Access accessOf(const Nest &nest, memref::LoadOp gather) {
  auto view = gather.getMemref().getDefiningOp<ViewOp>();
  Access access = startOf(view, nest.loops());
  for (auto [index, stride] : llvm::zip(gather.getIndices(), view.getStrides())) {
    if (auto loop = index.getDefiningOp<linalg::IndexOp>())
      access.strides[loop.getDim()] += stride;
    else
      access.indirect.emplace_back(index, stride);
  }
  return access;
}

void addInputs(Nest &nest, linalg::GenericOp op) {
  auto add = [&](Value value, Access access) {
    nest.inputOf[value] = nest.inputs.size();
    nest.inputs.push_back(std::move(access));
  };
  for (OpOperand *operand : op.getDpsInputOperands()) {
    BlockArgument argument = op.getMatchingBlockArgument(operand);
    if (argument.use_empty())
      continue;
    if (operand->get().getDefiningOp<AccumulatorOp>())
      nest.reduced = argument;
    else
      add(argument, accessOf(nest, op, *operand));
  }
  for (auto gather : op.getBody()->getOps<memref::LoadOp>())
    add(gather, accessOf(nest, gather));
}

/// A loop is as long as a dimension of a plain view that it alone walks.
void noteOpenExtents(Nest &nest, linalg::GenericOp op) {
  for (OpOperand &operand : op->getOpOperands())
    if (auto view = operand.get().getDefiningOp<ViewOp>())
      for (auto [size, index] :
           llvm::zip(view.getSizes(), op.getMatchingIndexingMap(&operand).getResults()))
        if (auto loop = dyn_cast<AffineDimExpr>(index))
          nest.extents[loop.getPosition()] = size;
}

/// Renumbers the loops: `kept` lists the old number of each new loop.
void keepLoops(Nest &nest, Dims kept) {
  nest.parallelLoops =
      llvm::count_if(kept, [&](int64_t loop) { return loop < nest.parallelLoops; });
  nest.extents = nest.extents.permuted(kept);
  for (Access &access : llvm::concat<Access>(nest.inputs, nest.outputs))
    access.strides = access.strides.permuted(kept);
  auto renumber = [&](int64_t &loop) {
    if (loop >= 0)
      loop = llvm::find(kept, loop) - kept.begin();
  };
  renumber(nest.vectorLoop);
  for (Bound &bound : nest.bounds) {
    renumber(bound.outputLoop);
    renumber(bound.tapLoop);
  }
}

void simplifyLoops(Nest &nest) {
  auto isSpecial = [&](int64_t loop) { return loop == nest.vectorLoop || nest.isBounded(loop); };
  auto continues = [&](int64_t outer, int64_t inner) {
    return (outer < nest.parallelLoops) == (inner < nest.parallelLoops) && !isSpecial(outer) &&
           !isSpecial(inner) &&
           llvm::all_of(llvm::concat<Access>(nest.inputs, nest.outputs), [&](const Access &access) {
             return access.strides[outer] == access.strides[inner] * nest.extents[inner];
           });
  };
  Shape strides = nest.outputs.front().strides.typical();
  Shape loops = identityPermutation(nest.loops()), kept;
  std::sort(loops.begin(), loops.begin() + nest.parallelLoops, [&](int64_t a, int64_t b) {
    return std::pair(-strides[a], a) < std::pair(-strides[b], b);
  });
  for (int64_t loop : loops) {
    if (nest.extents[loop] == 1 && !isSpecial(loop))
      continue;
    if (!kept.empty() && continues(kept.back(), loop))
      nest.extents[loop] *= nest.extents[kept.pop_back_val()];
    kept.push_back(loop);
  }
  keepLoops(nest, kept);
}

} // namespace

Nest Nest::of(NestOp op) {
  SmallVector<linalg::GenericOp> parts(op.getOps<linalg::GenericOp>());
  linalg::GenericOp main = parts[op.getReduction() ? 1 : 0], last = parts.back();
  Nest nest;
  nest.extents = main.getStaticLoopRanges();
  noteOpenExtents(nest, main);
  noteOpenExtents(nest, last);
  nest.parallelLoops = main.getNumParallelLoops();
  addInputs(nest, main);
  if (op.getReduction()) {
    nest.step = main.getBody();
    nest.initial = parts.front().getBody()->getTerminator()->getOperand(0);
    nest.stepInputs = nest.inputs.size();
    nest.kind = *op.getReduction();
    if (op.getWidens())
      nest.narrowTerm = llvm::to_vector(nest.step->getOps<arith::ExtFOp>()).back().getIn();
    nest.tile = op.getTileAttr();
    nest.vectorLoop = op.getVectorLoop().value_or(-1);
  }
  if (last != main)
    addInputs(nest, last);
  if (last.getBody() != nest.step)
    nest.finish = last.getBody();
  for (OpOperand &output : last.getDpsInitsMutable())
    nest.outputs.push_back(accessOf(nest, last, output));
  simplifyLoops(nest);
  return nest;
}

const Bound *Nest::boundAlong(int64_t loop) const {
  const Bound *found =
      llvm::find_if(bounds, [&](const Bound &x) { return loop >= 0 && x.outputLoop == loop; });
  return found == bounds.end() ? nullptr : found;
}

bool Nest::isBounded(int64_t loop) const {
  return llvm::any_of(bounds, [&](const Bound &bound) {
    return bound.outputLoop == loop || bound.tapLoop == loop;
  });
}

} // namespace tcc
