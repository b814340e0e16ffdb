#include "compiler/import/saved/Copying.h"

#include "compiler/import/compose/Control.h"
#include "dialect/ControlOps.h"
#include "dialect/ShapeOps.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace tcc {
namespace {

Values copyGraph(GraphBuilder &g, Region &region, ArrayRef<Value> inputs) {
  IRMapping copies;
  copies.map(region.getArguments(), inputs);
  for (Operation &op : region.front().without_terminator())
    copyOp(g, op, copies);
  return llvm::map_to_vector(region.front().back().getOperands(),
                             [&](Value x) { return copies.lookup(x); });
}

Values unroll(GraphBuilder &g, LoopOp loop, const Values &inputs) {
  auto round = [&](compose::Expr, Values carried) {
    llvm::append_range(carried, ArrayRef(inputs).drop_front(carried.size()));
    Values next = copyGraph(g, loop.getRegion(), carried);
    return compose::LoopState{next.front(), next};
  };
  return compose::repeat(
             g, {}, {inputs.front(), Values(ArrayRef(inputs).take_front(loop.getNumResults()))},
             round)
      .carried;
}

/// The op's own verifier finds its conditions, and its copy in `g` gets their checks before it.
void copyChecked(GraphBuilder &g, Operation &op, IRMapping &copies) {
  if (g.hasOpenExtents() && !holdsGraphs(&op))
    (void)verify(&op);
  Operation *copy = g.builder.cloneWithoutRegions(op, copies);
  if (auto measure = dyn_cast<MeasureOp>(copy))
    g.noteMeasured(*measure.getSymbol().asSymbol(), maxElements);
  for (auto [region, own] : llvm::zip(op.getRegions(), copy->getRegions())) {
    Values arguments = llvm::map_to_vector(
        region.getArguments(), [&](Value x) { return Subgraph::newParameter(g, x.getType()); });
    Subgraph(g, [&, &region = region] {
      return copyGraph(g, region, arguments);
    }).copyInto(own, arguments, [](const Values &results, ValueRange) { return results; });
  }
  if (holdsGraphs(copy))
    copy->moveBefore(copy->getBlock(), copy->getBlock()->end());
}

} // namespace

void copyOp(GraphBuilder &g, Operation &op, IRMapping &copies) {
  Values inputs = llvm::map_to_vector(op.getOperands(), [&](Value x) { return copies.lookup(x); });
  std::optional<Refusal> refusal = g.attempt(getLayerName(op.getLoc()), [&] {
    if (!g.isForTraining() || !isa<IfOp, LoopOp, CheckOp>(op))
      return copyChecked(g, op, copies);
    if (auto check = dyn_cast<CheckOp>(op))
      return g.checkAtRunTime(inputs.front(), check.getMessage());
    if (auto loop = dyn_cast<LoopOp>(op))
      return copies.map(op.getResults(), unroll(g, loop, inputs));
    copies.map(op.getResults(), compose::branch(g, inputs.front(), [&](size_t i) {
                 return copyGraph(g, op.getRegion(i), ArrayRef(inputs).drop_front());
               }));
  });
  if (refusal)
    throw Error(refusal->cause);
}

} // namespace tcc
