#include "compiler/translate/Plans.h"

using namespace mlir;

namespace tcc {
namespace {

class PlanReader {
public:
  PlanReader(PlanOp op, int64_t batch, WeightsBlob &blob)
      : plan{.batch = batch, .workspaceBytes = *op.getWorkspace()}, op(op),
        kernels(op->getParentOp()), blob(blob) {
    read(*op.getBody());
  }

  Plan plan;
  /// Set once the backward pass has begun.
  std::optional<int64_t> forwardSteps;

private:
  void read(Block &steps) {
    for (Operation &step : steps) {
      if (auto weights = dyn_cast<WeightsOp>(step))
        weightOffsets[weights] = blob.add(HostTensor::of(weights.getValue()));
      else if (auto launch = dyn_cast<LaunchOp>(step))
        addLaunch(launch);
      else if (auto stop = dyn_cast<StopIfOp>(step))
        addTest(TccStepCheck, stop, "check").failure = stop.getMessage();
      else if (auto branch = dyn_cast<BranchOp>(step))
        addBranch(branch);
      else if (isa<EndForwardOp>(step))
        forwardSteps = stepCount();
    }
  }

  int64_t stepCount() const { return std::ssize(plan.steps); }

  Step &add(Step step) {
    step.layer = std::ssize(plan.layers) - 1;
    return plan.steps.emplace_back(std::move(step));
  }

  Address addressOf(Value buffer, int64_t element) {
    int64_t offset = element * cast<MemRefType>(buffer.getType()).getElementTypeBitWidth() / 8;
    if (auto argument = dyn_cast<BlockArgument>(buffer)) {
      int64_t port = argument.getArgNumber(), inputs = op.getReadCount();
      if (std::optional<Dims> arrays = op.getArrays())
        return {Address::Region::Input, (*arrays)[port], offset};
      return port < inputs ? Address{Address::Region::Input, port, offset}
                           : Address{Address::Region::Output, port - inputs, offset};
    }
    if (auto temporary = buffer.getDefiningOp<BufferOp>())
      return {Address::Region::Workspace, 0, *temporary.getOffset() + offset};
    return {Address::Region::Weights, 0, weightOffsets.at(buffer) + offset};
  }

  void addLaunch(LaunchOp launch) {
    if (LayerAttr layer = launch.getLayerAttr())
      plan.layers.push_back({layer.getName().str(), layer.getOp().str(), layer.getSchedule().str(),
                             layer.getFlops()});
    auto kernel = kernels.lookup<KernelOp>(launch.getKernel());
    Step step{TccStepLaunch, launch.getKernel().str(), *kernel.getTasks()};
    Dims offsets = launch.getOffsets();
    for (Value buffer : launch.getReads()) {
      step.reads.push_back(addressOf(buffer, offsets.consume_front()));
      llvm::append_range(step.needs, backwardWriters.lookup(buffer));
    }
    for (Value buffer : launch.getWrites()) {
      step.writes.push_back(addressOf(buffer, offsets.consume_front()));
      if (forwardSteps)
        backwardWriters[buffer].push_back(stepCount());
    }
    add(std::move(step));
    plan.scratchBytes = std::max(plan.scratchBytes, *kernel.getScratch());
  }

  /// A step that looks at one byte.
  template <typename Op>
  Step &addTest(TccStepKind kind, Op test, const char *name) {
    plan.layers.push_back({getLayerName(test.getLoc()), name});
    return add({.kind = kind, .reads = {addressOf(test.getBuffer(), test.getOffset())}});
  }

  void addBranch(BranchOp branch) {
    int64_t test = stepCount();
    addTest(TccStepBranch, branch, "branch");
    read(branch.getIfTrue().front());
    int64_t jump = stepCount();
    add({TccStepJump});
    plan.steps[test].target = stepCount();
    read(branch.getIfFalse().front());
    plan.steps[jump].target = stepCount();
  }

  PlanOp op;
  SymbolTable kernels;
  WeightsBlob &blob;
  DenseMap<Value, int64_t> weightOffsets;
  DenseMap<Value, Shape> backwardWriters;
};

} // namespace

Plan readPlan(PlanOp op, int64_t batch, WeightsBlob &blob) {
  return PlanReader(op, batch, blob).plan;
}

Training readTrainingPlan(PlanOp op, const TrainingSignature &signature, WeightsBlob &blob) {
  PlanReader reader(op, signature.batch, blob);
  std::vector<int64_t> initialOffsets(signature.arrays.size(), -1);
  for (InitialValueOp initial : op.getOps<InitialValueOp>())
    initialOffsets[initial.getArray()] = blob.add(HostTensor::of(initial.getValue()).contiguous());
  return {signature, std::move(initialOffsets), std::move(reader.plan), *reader.forwardSteps};
}

} // namespace tcc
