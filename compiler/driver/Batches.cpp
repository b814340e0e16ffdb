#include "compiler/driver/Batches.h"

#include "compiler/driver/Training.h"
#include "compiler/transforms/BatchIndependence.h"
#include "dialect/Dialect.h"
#include "dialect/HostTensor.h"
#include "dialect/ShapeOps.h"
#include "runtime/io/FileFormat.h"
#include "runtime/support/Error.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
namespace {

constexpr StringLiteral batchedAttr = "tcc.batched";

/// Enough samples to read each weight once for several, and few enough to keep the workspace small.
constexpr int64_t chunk = 8;
constexpr int64_t otherChunk = 3;
constexpr int64_t largeBatch = 1021;

func::FuncOp mainOf(ModuleOp module) { return module.lookupSymbol<func::FuncOp>("main"); }

Port portOf(Type type, Attribute name, bool batched) {
  auto tensor = cast<RankedTensorType>(type);
  return {cast<StringAttr>(name).str(), *toDType(tensor.getElementType()), tensor.getShape().vec(),
          batched};
}

void markBatchedOutputs(func::FuncOp single, func::FuncOp several,
                        const std::vector<bool> &batched) {
  for (unsigned i = 0; i < several.getNumResults(); ++i) {
    auto type = cast<RankedTensorType>(several.getResultTypes()[i]);
    Shape expected(type.getShape());
    if (batched[i])
      expected.front() = 1;
    if (single.getNumResults() != several.getNumResults() ||
        single.getResultTypes()[i] != type.clone(expected))
      throw Error("output " + std::to_string(i) +
                  " changes its form with a batch of one, as after squeeze(); fix the batch with "
                  "--input-shape");
    if (batched[i])
      single.setResultAttr(i, batchedAttr, UnitAttr::get(single.getContext()));
  }
}

/// What a function computes, whatever its shapes: its ops other than views, and its scalars.
SmallVector<std::pair<OperationName, Attribute>> computationOf(func::FuncOp function) {
  SmallVector<std::pair<OperationName, Attribute>> steps;
  for (Operation &op : function.front())
    if (auto constant = dyn_cast<ConstantOp>(op); constant ? rankOf(constant) == 0 : !isView(&op))
      steps.emplace_back(op.getName(), constant ? constant.getValue() : Attribute());
  return steps;
}

/// A script can branch on its batch, which two small batches would not reveal.
void refuseBranchesOnBatch(func::FuncOp single, func::FuncOp several, const std::string &path,
                           const CompileOptions &options) {
  if (detectFormat(InputFile::open(path)) != FileFormat::TorchScript)
    return;
  ImportedModel large = importModel(*single.getContext(), path, options, largeBatch);
  verifyBatchIndependence(several.front(), mainOf(*large.module).front(), large.batchedInputs);

  // That proof needs more than one sample. A scalar that is not derived from the batch must agree.
  auto one = computationOf(single), few = computationOf(several);
  auto many = computationOf(mainOf(*large.module));
  bool same = one.size() == few.size();
  for (auto [a, b, c] : llvm::zip(one, few, many))
    same &= a.first == b.first && (a.second == b.second || b.second != c.second);
  if (!same)
    throw Error("what the model computes depends on the size of the batch; fix the batch with "
                "--input-shape");
}

} // namespace

BatchedModel importInference(MLIRContext &context, const std::string &path,
                             const CompileOptions &options, bool severalPlans) {
  ImportedModel single = importModel(context, path, options);
  BatchedModel model{std::move(single.module), {1}};
  model.warnings = std::move(single.warnings);
  func::FuncOp main = mainOf(*model.module);
  auto isBatched = [&](unsigned output) { return bool(main.getResultAttr(output, batchedAttr)); };

  // A saved module was proved before it was saved.
  if (llvm::is_contained(single.batchedInputs, true) &&
      llvm::none_of(llvm::seq(main.getNumResults()), isBatched)) {
    ImportedModel several = importModel(context, path, options, chunk);
    ImportedModel other = importModel(context, path, options, otherChunk);
    func::FuncOp function = mainOf(*several.module);
    markBatchedOutputs(main, function,
                       verifyBatchIndependence(mainOf(*other.module).front(), function.front(),
                                               single.batchedInputs));
    refuseBranchesOnBatch(main, function, path, options);
    if (severalPlans) {
      function.setName("several");
      function->moveAfter(main);
      model.batches.push_back(chunk);
    }
  }

  for (auto [i, type] : llvm::enumerate(main.getArgumentTypes()))
    model.inputs.push_back(portOf(type, main.getArgAttr(i, portNameAttr), single.batchedInputs[i]));
  for (auto [i, type] : llvm::enumerate(main.getResultTypes()))
    model.outputs.push_back(portOf(type, main.getResultAttr(i, portNameAttr), isBatched(i)));
  return model;
}

BatchedModel importBatches(MLIRContext &context, const std::string &path,
                           const CompileOptions &options, bool severalPlans) {
  BatchedModel model = importInference(context, path, options, severalPlans);
  if (options.train)
    addTrainingStep(model, path, options);
  releaseUnusedConstants(*model.module);
  return model;
}

} // namespace tcc
