#include "compiler/transforms/LimitLiberties.h"

#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Sensitivity.h"
#include "dialect/ControlOps.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/Liberties.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_LIMITLIBERTIESPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

constexpr StringLiteral judgedAttr = "tcc.liberties_limited";

void dropRounding(CastOp widening) {
  auto rounding = widening.getInput().getDefiningOp<CastOp>();
  if (!rounding || rounding.getInput().getType() != widening.getType())
    return;
  widening.replaceAllUsesWith(rounding.getInput());
  widening.erase();
  if (rounding.use_empty())
    rounding.erase();
}

void limitInGraph(Block &body, bool exact) {
  DenseMap<Value, Sensitivity> found;
  if (!exact)
    found = findSensitivities(body);
  auto reaches = [&](Operation &op, Sensitivity least) {
    return exact || found.lookup(op.getResult(0)) >= least;
  };
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (canBeExact(&op) && reaches(op, Sensitivity::Singular))
      makeExact(&op);
    else if (isa<CastOp>(op) && op.removeAttr(optionalRoundingAttr) &&
             !reaches(op, Sensitivity::Decisive))
      dropRounding(cast<CastOp>(op));
  }
}

struct LimitLiberties : impl::LimitLibertiesPassBase<LimitLiberties> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      limitLiberties(function, exact);
  }
};

} // namespace

bool canBeExact(Operation *op) {
  return isa<Product, AttentionOp, CausalAttentionOp, StreamedAttentionOp, ConvTranspose2dOp,
             CorrelateOp, ExpOp, LinearOp, LogOp, SoftmaxOp>(op);
}

void limitLiberties(Operation *function, bool exact) {
  if (function->hasAttr(judgedAttr) && !exact)
    return;
  function->setAttr(judgedAttr, UnitAttr::get(function->getContext()));
  forEachGraph(function, [&](Block &graph) { limitInGraph(graph, exact); });
}

} // namespace tcc
