#include "compiler/translate/Plans.h"
#include "runtime/support/Text.h"

using namespace mlir;

namespace tcc {
namespace {

class PlanReader {
public:
  PlanReader(PlanOp op, int64_t batch, WeightsBlob &blob, const StateMemory *state = nullptr)
      : plan{.batch = batch, .workspaceBytes = *op.getWorkspace()}, op(op),
        kernels(op->getParentOp()), blob(blob), state(state) {
    if (op.getSymbols())
      listBuffers();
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
      else if (auto repeat = dyn_cast<RepeatOp>(step))
        addRepeat(repeat);
      else if (auto resize = dyn_cast<ResizeOp>(step))
        addMeasurement(resize);
      else if (isa<EndForwardOp>(step))
        forwardSteps = stepCount();
    }
  }

  /// In the order of their typical offsets, each comes after all those below it.
  void listBuffers() {
    SmallVector<BufferOp> numbered;
    op.walk<WalkOrder::PreOrder>([&](BufferOp buffer) { numbered.push_back(buffer); });
    std::multimap<int64_t, BufferOp> byOffset;
    for (BufferOp buffer : numbered)
      byOffset.emplace(*buffer.getOffset(), buffer);
    for (BufferOp buffer : llvm::make_second_range(byOffset)) {
      bufferIndices[buffer] = std::ssize(plan.buffers);
      plan.buffers.push_back({alignedBytes(buffer)});
      for (int64_t number : buffer.getBelow().value_or(Dims()))
        plan.buffers.back().below.push_back(bufferIndices.at(numbered[number]));
    }
  }

  int64_t stepCount() const { return std::ssize(plan.steps); }

  Step &add(Step step) {
    step.layer = std::ssize(plan.layers) - 1;
    return plan.steps.emplace_back(std::move(step));
  }

  Address addressOf(Value buffer, Extent element) {
    Extent offset = element * (cast<MemRefType>(buffer.getType()).getElementTypeBitWidth() / 8);
    if (auto argument = dyn_cast<BlockArgument>(buffer)) {
      int64_t port = argument.getArgNumber(), inputs = op.getReadCount();
      if (std::optional<Dims> arrays = op.getArrays())
        return {Address::Region::Input, (*arrays)[port], offset};
      return port < inputs ? Address{Address::Region::Input, port, offset}
                           : Address{Address::Region::Output, port - inputs, offset};
    }
    if (auto index = bufferIndices.find(buffer); index != bufferIndices.end())
      return {Address::Region::Buffer, index->second, offset};
    if (auto temporary = buffer.getDefiningOp<BufferOp>())
      return {Address::Region::Workspace, 0, *temporary.getOffset() + offset};
    if (auto kept = buffer.getDefiningOp<StateBufferOp>())
      return {Address::Region::State, 0, state->offsets.at(kept.getVariable()) + offset};
    if (buffer.getDefiningOp<SeedBufferOp>())
      return {Address::Region::Seed};
    return {Address::Region::Weights, 0, weightOffsets.at(buffer) + offset};
  }

  void addLaunch(LaunchOp launch) {
    if (LayerAttr layer = launch.getLayerAttr())
      plan.layers.push_back({layer.getName().str(), layer.getOp().str(), layer.getSchedule().str(),
                             layer.getFlops()});
    auto kernel = kernels.lookup<KernelOp>(launch.getKernel());
    Step step{TccStepLaunch, launch.getKernel().str(), *kernel.getTasks()};
    step.joins = launch.getJoins();
    if (op.getSymbols())
      step.reads.push_back({Address::Region::Extents});
    Sizes allOffsets = launch.getOffsets();
    ArrayRef<Extent> offsets = allOffsets;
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
    plan.scratchBytes = std::max(plan.scratchBytes, kernel.getScratch()->typical());
    if (op.getSymbols() && !llvm::is_contained(plan.scratchSizes, *kernel.getScratch()))
      plan.scratchSizes.push_back(*kernel.getScratch());
  }

  /// A step that looks at one element.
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

  static std::string subjectOf(Operation *step) {
    std::string layer = getLayerName(step->getLoc());
    return layer.empty() ? "the model" : "layer " + quote(layer);
  }

  void addRepeat(RepeatOp repeat) {
    int64_t test = stepCount();
    addTest(TccStepBranch, repeat, "loop");
    if (!repeat.getCounted())
      add({.kind = TccStepCount,
           .failure = subjectOf(repeat) + " has not ended within the instance's max_iterations"});
    read(*repeat.getBody());
    add({.kind = TccStepJump, .target = test});
    plan.steps[test].target = stepCount();
  }

  void addMeasurement(ResizeOp resize) {
    Sizes symbols = *op.getSymbols();
    Step &step = addTest(TccStepMeasure, resize, "measure");
    step.target = llvm::find(symbols, resize.getSymbol()) - symbols.begin();
    step.failure = subjectOf(resize) + " finds a size in the data that is negative or too large";
  }

  PlanOp op;
  SymbolTable kernels;
  WeightsBlob &blob;
  const StateMemory *state;
  DenseMap<Value, int64_t> weightOffsets, bufferIndices;
  DenseMap<Value, Shape> backwardWriters;
};

} // namespace

Plan readPlan(PlanOp op, int64_t batch, WeightsBlob &blob, const StateMemory &state) {
  return PlanReader(op, batch, blob, &state).plan;
}

Training readTrainingPlan(PlanOp op, const TrainingSignature &signature, WeightsBlob &blob) {
  PlanReader reader(op, signature.batch, blob);
  std::vector<int64_t> initialOffsets(signature.arrays.size(), -1);
  for (InitialValueOp initial : op.getOps<InitialValueOp>())
    initialOffsets[initial.getArray()] = blob.add(HostTensor::of(initial.getValue()).contiguous());
  return {signature, std::move(initialOffsets), std::move(reader.plan), *reader.forwardSteps};
}

} // namespace tcc
