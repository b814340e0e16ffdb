#include "compiler/import/Subgraph.h"

#include "dialect/ControlOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace tcc {
namespace {

/// Weights and state are declared once, in the model's own graph.
bool staysOutside(Operation &op) {
  auto constant = dyn_cast<ConstantOp>(op);
  return isa<StateOp, SeedOp>(op) || (constant && constant.getNameAttr());
}

} // namespace

Subgraph::Subgraph(GraphBuilder &g, function_ref<Values()> build, Value round) : g(&g) {
  Block &graph = *g.block;
  Operation *before = graph.empty() ? nullptr : &graph.back();
  auto built = [&] {
    return llvm::make_range(before ? std::next(before->getIterator()) : graph.begin(), graph.end());
  };
  llvm::scope_exit retire([&] {
    for (Operation &op : built())
      if (!isMemoryEffectFree(&op))
        g.retired.insert(&op);
  });
  nested(round, [&] { results = build(); });

  DenseSet<Value> needed(results.begin(), results.end());
  for (Operation &op : llvm::reverse(built())) {
    bool isNeeded = llvm::any_of(op.getResults(), [&](Value x) { return needed.contains(x); }) ||
                    (!isMemoryEffectFree(&op) && !g.retired.contains(&op));
    if (!isNeeded || staysOutside(op))
      continue;
    ops.push_back(&op);
    needed.insert_range(op.getOperands());
    if (auto measure = dyn_cast<MeasureOp>(op))
      measured.push_back(*measure.getSymbol().asSymbol());
  }
  std::ranges::reverse(ops);

  DenseSet<Operation *> inside(ops.begin(), ops.end());
  auto read = [&](Value x) {
    if (!inside.contains(x.getDefiningOp()))
      outside.insert(x);
  };
  for (Operation *op : ops)
    llvm::for_each(op->getOperands(), read);
  llvm::for_each(results, read);
}

void Subgraph::nested(Value round, function_ref<void()> body) const {
  llvm::scope_exit restore([&, outer = g->facts] {
    if (outer.measurements.size() != g->facts.measurements.size())
      g->extentEvaluator.restart(outer.measurements);
    g->facts = outer;
  });
  g->facts.graph = ++g->subgraphs;
  if (round)
    g->facts.rounds.push_back(round);
  body();
}

Value Subgraph::newParameter(GraphBuilder &g, Type type) {
  return g.parameters.addArgument(type, g.location);
}

void Subgraph::addInputs(SetVector<Value> &inputs) const { inputs.insert_range(outside); }

bool Subgraph::owns(Extent x) const {
  return x.dependsOn([&](const Symbol &symbol) { return llvm::is_contained(measured, symbol); });
}

Extent Subgraph::boundOf(Extent x) const {
  return x.substitute([&](const Symbol &symbol) {
    if (!llvm::is_contained(measured, symbol))
      return Extent(symbol);
    Extent bound = g->bounds.at(symbol);
    require(bound != maxElements, "a branch gives a tensor whose size has no bound outside it");
    return boundOf(bound);
  });
}

void Subgraph::copyInto(Region &region, ArrayRef<Value> inputs,
                        function_ref<Values(Values, ValueRange)> finish) const {
  Block &block = region.emplaceBlock();
  IRMapping copies;
  for (Value input : inputs)
    copies.map(input, block.addArgument(input.getType(), g->location));
  OpBuilder::InsertionGuard restore(g->builder);
  g->builder.setInsertionPointToEnd(&block);
  for (Operation *op : ops)
    g->builder.clone(*op, copies);
  nested({}, [&] {
    Values copied = llvm::map_to_vector(results, [&](Value x) { return copies.lookup(x); });
    YieldOp::create(g->builder, g->location, finish(copied, block.getArguments()));
  });
}

} // namespace tcc
