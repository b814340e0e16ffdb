#include "compiler/codegen/Passes.h"
#include "dialect/Forms.h"
#include "dialect/PlanOps.h"
#include "runtime/core/Tables.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_FORMWAVESPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

bool isSameMemory(Value a, Value b) {
  auto first = a.getDefiningOp<StateBufferOp>(), second = b.getDefiningOp<StateBufferOp>();
  return a == b || (first && second && first.getVariable() == second.getVariable());
}

bool changesOperandOf(LaunchOp writer, LaunchOp other) {
  return llvm::any_of(writer.getWrites(), [&](Value written) {
    return llvm::any_of(other->getOperands(), [&](Value x) { return isSameMemory(x, written); });
  });
}

void formWaves(Block *steps) {
  SmallVector<LaunchOp> wave;
  for (Operation &step : *steps) {
    auto launch = dyn_cast<LaunchOp>(step);
    if (!launch) {
      if (!isa<BufferOp>(step) && !isPure(&step))
        wave.clear();
      continue;
    }
    if (wave.size() == TccMostJobs || llvm::any_of(wave, [&](LaunchOp earlier) {
          return changesOperandOf(earlier, launch) || changesOperandOf(launch, earlier);
        }))
      wave.clear();
    launch.setJoins(!wave.empty());
    wave.push_back(launch);
  }
}

struct FormWaves : impl::FormWavesPassBase<FormWaves> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)))
      return signalPassFailure();
    // A training step runs only the launches that are needed, and times each.
    for (auto plan : getOperation().getOps<PlanOp>())
      if (!plan.getArrays())
        plan.walk(formWaves);
  }
};

} // namespace
} // namespace tcc
