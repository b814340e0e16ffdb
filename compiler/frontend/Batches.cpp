#include "compiler/frontend/Batches.h"

#include "compiler/import/GraphBuilder.h"
#include "compiler/transforms/BatchIndependence.h"
#include "dialect/Dialect.h"
#include "dialect/ShapeOps.h"
#include "runtime/io/FileFormat.h"
#include "runtime/support/Error.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// Enough samples to read each weight once for several, and few enough to keep the workspace small.
constexpr int64_t chunk = 8;
constexpr int64_t otherChunk = 3;
constexpr int64_t largeBatch = 1021;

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
                           const ImportOptions &options) {
  if (detectFormat(InputFile::open(path)) != FileFormat::TorchScript)
    return;
  ImportedModel large = importModel(*single.getContext(), path, options, largeBatch);
  verifyBatchIndependence(several.front(), large.entry().front(), large.batchedInputs);

  // That proof needs more than one sample. A scalar that is not derived from the batch must agree.
  auto one = computationOf(single), few = computationOf(several);
  auto many = computationOf(large.entry());
  bool same = one.size() == few.size();
  for (auto [a, b, c] : llvm::zip(one, few, many))
    same &= a.first == b.first && (a.second == b.second || b.second != c.second);
  if (!same)
    throw Error("what the model computes depends on the size of the batch; fix the batch with "
                "--input-shape");
}

/// Adds the ports and, for a batch, the proof and the plan for several samples.
ModelGraphs completeGraphs(ImportedModel single, const std::string &path,
                           const ImportOptions &options, bool severalPlans) {
  MLIRContext &context = *single.module->getContext();
  func::FuncOp main = single.entry();
  std::vector<PlanGraph> further;
  auto isBatched = [&](unsigned output) { return bool(main.getResultAttr(output, batchedAttr)); };

  // A saved module was proved before it was saved.
  if (llvm::is_contained(single.batchedInputs, true) &&
      llvm::none_of(llvm::seq(main.getNumResults()), isBatched)) {
    ImportedModel several = importModel(context, path, options, chunk);
    ImportedModel other = importModel(context, path, options, otherChunk);
    func::FuncOp function = several.entry();
    markBatchedOutputs(
        main, function,
        verifyBatchIndependence(other.entry().front(), function.front(), single.batchedInputs));
    refuseBranchesOnBatch(main, function, path, options);
    if (severalPlans) {
      function.setName("several");
      function->moveAfter(main);
      further.push_back({function.getName().str(), chunk});
    }
  }

  ModelGraphs model = graphsOf(std::move(single));
  llvm::append_range(model.entries.front().plans, further);
  return model;
}

/// The model with its first extents as symbols, which asks nothing of its samples.
std::optional<ImportedModel> importUnbatched(MLIRContext &context, const std::string &path,
                                             const ImportOptions &options) {
  if (options.train)
    return std::nullopt;
  try {
    ImportedModel model = importModel(context, path, options, std::nullopt);
    return model.extents.symbols.empty() ? std::nullopt : std::optional(std::move(model));
  } catch (const Error &) {
    return std::nullopt;
  }
}

Port portOf(Type type, Attribute name, bool batched, bool isOpenModel) {
  Sizes sizes = sizesOf(type);
  return {cast<StringAttr>(name).str(), *toDType(cast<RankedTensorType>(type).getElementType()),
          Dims(sizes.typical()).vec(), batched, isOpenModel ? sizes : Sizes()};
}

} // namespace

ModelGraphs graphsOf(ImportedModel model) {
  func::FuncOp main = model.entry();
  EntryGraphs entry{{.extents = std::move(model.extents)}, {{defaultEntry.str()}}};
  bool isOpenModel = llvm::any_of(main.getArguments(), isOpen) || !entry.extents.lengths.empty() ||
                     !entry.extents.measured.empty();
  for (auto [i, type] : llvm::enumerate(main.getArgumentTypes()))
    entry.inputs.push_back(portOf(type, main.getArgAttr(i, portNameAttr),
                                  bool(main.getArgAttr(i, batchedAttr)), isOpenModel));
  for (auto [i, type] : llvm::enumerate(main.getResultTypes()))
    entry.outputs.push_back(portOf(type, main.getResultAttr(i, portNameAttr),
                                   bool(main.getResultAttr(i, batchedAttr)), isOpenModel));
  return {std::move(model.module), {entry}, std::move(model.warnings)};
}

ModelGraphs importInference(MLIRContext &context, const std::string &path,
                            const ImportOptions &options, bool severalPlans) {
  try {
    return completeGraphs(importModel(context, path, options), path, options, severalPlans);
  } catch (const Error &) {
    std::optional<ImportedModel> model = importUnbatched(context, path, options);
    if (!model)
      throw;
    return completeGraphs(std::move(*model), path, options, severalPlans);
  }
}

} // namespace tcc
