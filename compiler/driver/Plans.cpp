#include "compiler/driver/Plans.h"

#include "compiler/driver/Training.h"
#include "dialect/HostTensor.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
namespace {

int64_t integerAttr(Operation *op, StringRef name) {
  return op->getAttrOfType<IntegerAttr>(name).getInt();
}

class PlanReader {
public:
  PlanReader(func::FuncOp function, SymbolTable &kernels, WeightsBlob &blob)
      : function(function), kernels(kernels), blob(blob) {}

  Plan read(int64_t batch) {
    plan.batch = batch;
    plan.workspaceBytes = integerAttr(function, "tcc.workspace");
    for (Operation &op : function.front()) {
      if (auto weights = dyn_cast<WeightsOp>(op))
        weightOffsets[weights] = blob.add(HostTensor::of(weights.getValue()));
      else if (auto launch = dyn_cast<LaunchOp>(op))
        addLaunch(launch);
      else if (auto stop = dyn_cast<StopIfOp>(op))
        addCheck(stop);
      else if (isa<EndForwardOp>(op))
        forwardSteps = plan.steps.size();
    }
    return std::move(plan);
  }

  void readInto(Training &training) {
    training.plan = read(training.plan.batch);
    training.forwardSteps = *forwardSteps;
    for (InitialValueOp initial : function.getOps<InitialValueOp>())
      training.arrays[initial.getArray()].initialOffset =
          blob.add(HostTensor::of(initial.getValue()).contiguous());
  }

private:
  Address addressOf(Value buffer, int64_t element) {
    int64_t offset = element * cast<MemRefType>(buffer.getType()).getElementTypeBitWidth() / 8;
    if (auto argument = dyn_cast<BlockArgument>(buffer)) {
      int64_t port = argument.getArgNumber(), inputs = integerAttr(function, "tcc.inputs");
      if (auto arrays = function->getAttrOfType<DenseI64ArrayAttr>(arraysAttr))
        return {Address::Region::Input, arrays[port], offset};
      return port < inputs ? Address{Address::Region::Input, port, offset}
                           : Address{Address::Region::Output, port - inputs, offset};
    }
    if (buffer.getDefiningOp<WeightsOp>())
      return {Address::Region::Weights, 0, weightOffsets.at(buffer) + offset};
    return {Address::Region::Workspace, 0,
            integerAttr(buffer.getDefiningOp(), "tcc.offset") + offset};
  }

  void addLaunch(LaunchOp launch) {
    if (auto layer = launch->getAttrOfType<DictionaryAttr>("layer"))
      plan.layers.push_back(
          {layer.getAs<StringAttr>("name").str(), layer.getAs<StringAttr>("op").str(),
           layer.getAs<StringAttr>("schedule").str(), layer.getAs<IntegerAttr>("flops").getInt()});
    Operation *kernel = kernels.lookup(launch.getKernel());
    Step step{launch.getKernel().str(), integerAttr(kernel, "tcc.tasks")};
    for (auto [buffer, offset] : llvm::zip(launch.getBuffers(), launch.getOffsets()))
      step.arguments.push_back(addressOf(buffer, offset));
    step.layer = plan.layers.size() - 1;
    if (forwardSteps) {
      for (Value buffer : launch.getBuffers().drop_back())
        llvm::append_range(step.needs, backwardWriters.lookup(buffer));
      backwardWriters[launch.getBuffers().back()].push_back(plan.steps.size());
    }
    plan.steps.push_back(std::move(step));
    plan.scratchBytes = std::max(plan.scratchBytes, integerAttr(kernel, "tcc.scratch"));
  }

  void addCheck(StopIfOp stop) {
    plan.layers.push_back({getLayerName(stop.getLoc()), "check"});
    Step step{.arguments = {addressOf(stop.getBuffer(), stop.getOffset())},
              .failure = stop.getMessage().str()};
    step.layer = plan.layers.size() - 1;
    plan.steps.push_back(std::move(step));
  }

  func::FuncOp function;
  SymbolTable &kernels;
  WeightsBlob &blob;
  DenseMap<Value, int64_t> weightOffsets;
  Plan plan;
  /// Set once the backward pass has begun.
  std::optional<int64_t> forwardSteps;
  DenseMap<Value, Shape> backwardWriters;
};

} // namespace

void readPlans(ModuleOp module, ArrayRef<int64_t> batches, Program &program, WeightsBlob &blob) {
  SymbolTable kernels(module);
  for (auto function : module.getOps<func::FuncOp>())
    if (function->hasAttr(arraysAttr))
      PlanReader(function, kernels, blob).readInto(*program.training);
    else if (function.isPublic())
      program.plans.push_back(PlanReader(function, kernels, blob).read(batches.consume_front()));
  llvm::sort(program.plans, [](const Plan &a, const Plan &b) { return a.batch > b.batch; });
}

} // namespace tcc
