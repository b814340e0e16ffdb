#include "compiler/import/GraphBuilder.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/saved/Format.h"
#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Liberties.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tcc {
namespace {

/// The most elements that an importer may compute in one tensor, to learn a shape or an index.
constexpr int64_t maxEvaluatedElements = int64_t{1} << 28;

} // namespace

void require(bool condition, const Twine &message) {
  if (!condition)
    throw Error(message.str());
}

int64_t wrapDim(int64_t dim, int64_t rank) {
  int64_t limit = std::max<int64_t>(rank, 1);
  require(dim >= -limit && dim < limit,
          "dimension " + Twine(dim) + " is out of range for a tensor of rank " + Twine(rank));
  return dim < 0 ? dim + limit : dim;
}

Shape wrapDims(Dims dims, int64_t rank) {
  Shape wrapped;
  for (int64_t dim : dims)
    wrapped.push_back(wrapDim(dim, rank));
  llvm::sort(wrapped);
  require(std::adjacent_find(wrapped.begin(), wrapped.end()) == wrapped.end(),
          "a dimension is given twice");
  return rank == 0 ? Shape() : wrapped;
}

void checkShape(Dims shape) {
  require(shape.size() <= maxRank,
          "a tensor has " + Twine(shape.size()) + " dimensions; the limit is " + Twine(maxRank));
  Shape nonzero;
  for (int64_t extent : shape) {
    require(extent >= 0, "a tensor has the negative extent " + Twine(extent));
    nonzero.push_back(std::max<int64_t>(extent, 1));
  }
  if (product(nonzero) > maxElements)
    throw Error("a tensor of shape " + formatShape(shape) + " is too large");
}

GraphBuilder::GraphBuilder(OpBuilder &builder, const ImportOptions &options, int64_t batch)
    : TensorBuilder(builder, builder.getUnknownLoc()), options(options), batch(batch),
      block(std::make_unique<Block>()), outputLayers(options.outputLayers) {
  builder.setInsertionPointToEnd(block.get());
}

void GraphBuilder::fail(const std::string &message) { throw Error(message); }

std::optional<SmallVector<Value>> GraphBuilder::addInputs(ArrayRef<DeclaredInput> declared) {
  std::optional<std::vector<Port>> ports;
  if (auto refusal =
          attempt("", [&] { ports = resolveInputs(declared, options.inputShapes, problems); }))
    problems.note(refusal->cause);
  if (!ports)
    return std::nullopt;
  summary.inputs = std::move(*ports);
  SmallVector<Value> values;
  for (const Port &port : summary.inputs) {
    Shape shape{Dims(port.shape)};
    if (port.batched)
      shape[0] = batch;
    checkShape(shape);
    values.push_back(block->insertArgument(values.size(), tensorType(shape, port.dtype),
                                           builder.getUnknownLoc()));
    model.batchedInputs.push_back(port.batched);
  }
  return values;
}

void GraphBuilder::declareWeights(std::vector<DeclaredWeight> declared) {
  llvm::StringSet<> counted;
  for (const DeclaredWeight &weight : declared) {
    checkShape(weight.shape);
    if (weight.required && (weight.identity.empty() || counted.insert(weight.identity).second))
      summary.parameters += product(weight.shape);
  }
  try {
    if (!options.weights.empty())
      if (std::string warning = replaceWeights(declared, options); !warning.empty())
        warn(std::move(warning));
  } catch (const Error &error) {
    problems.note(error.what());
  }
  if (step)
    step->declare(declared);
  for (DeclaredWeight &weight : declared) {
    std::string name = weight.name;
    weights[name] = std::move(weight);
  }
}

Value GraphBuilder::weight(StringRef name) {
  auto found = weights.find(name);
  require(found != weights.end(), "the file lacks the weight " + quote(name));
  const DeclaredWeight &declared = found->second;
  Value &value =
      loadedWeights[declared.identity.empty() ? "name " + name.str() : declared.identity];
  if (!value && step)
    value = step->parameter(declared);
  if (!value) {
    HostTensor dense = declared.load().contiguous();
    value = constant(dense.shape(), dense.dtype, {dense.data, dense.elements<char>()}, name);
  }
  return value;
}

Value GraphBuilder::literal(const HostTensor &tensor) {
  checkShape(tensor.shape());
  if (tensor.isSplat() && tensor.count() > 1)
    return broadcast(literal(tensor.view({{}, {}, tensor.layout.offset})), tensor.shape());
  HostTensor dense = tensor.contiguous();
  return constant(dense.shape(), dense.dtype, {dense.data, dense.elements<char>()});
}

void GraphBuilder::setOutputs(ArrayRef<Value> values) {
  if (options.outputLayers.empty())
    setResults(values);
}

void GraphBuilder::setResults(ArrayRef<Value> values) {
  if (!problems.empty())
    return;
  outputs.assign(values.begin(), values.end());
  summary.outputs.clear();
  bool hasBatch = llvm::is_contained(model.batchedInputs, true);
  for (auto [index, value] : llvm::enumerate(values)) {
    Port port{"output" + std::to_string(index), dtypeOf(value), shapeOf(value).vec()};
    port.batched = hasBatch && !port.shape.empty() && port.shape[0] == batch;
    summary.outputs.push_back(std::move(port));
  }
}

std::optional<Refusal> GraphBuilder::attempt(StringRef layer, function_ref<void()> body) {
  llvm::SaveAndRestore<Location> restore(
      location, layer.empty() ? location : NameLoc::get(builder.getStringAttr(layer)));
  try {
    body();
    return std::nullopt;
  } catch (const FileError &) {
    throw;
  } catch (const DefiniteError &error) {
    return Refusal{error.what(), /*isDefinite=*/true};
  } catch (const Error &error) {
    return Refusal{error.what(), /*isDefinite=*/false};
  }
}

Value GraphBuilder::standIn(Dims shape, DType dtype, bool dependsOnData) {
  checkShape(shape);
  return dependsOnData ? block->addArgument(tensorType(shape, dtype), location)
                       : broadcast(full({}, dtype, 1), shape);
}

void GraphBuilder::requireOutputLayers(ArrayRef<std::string> layers) {
  if (!outputLayers.existAmong(layers, problems))
    problems.reject();
}

bool GraphBuilder::layerEnded(StringRef layer, function_ref<SmallVector<Value>()> results) {
  if (!outputLayers.layerEnded(layer, results))
    return false;
  setResults(outputLayers.results());
  return true;
}

void GraphBuilder::warn(std::string message) {
  if (!llvm::is_contained(model.warnings, message))
    model.warnings.push_back(std::move(message));
}

void GraphBuilder::noteChangedWeight(StringRef name, Value changed) {
  if (!step || !step->noteChanged(name, changed))
    changedWeights.push_back(name.str());
}

Value GraphBuilder::widen(Value x) {
  Value &wide = widened[x];
  if (!wide)
    wide = cast(x, computeType(dtypeOf(x)));
  return wide;
}

Value GraphBuilder::narrow(Value x, DType dtype) {
  if (dtypeOf(x) == dtype || !isFloat(dtype) || computeType(dtype) == dtype)
    return cast(x, dtype);
  Value result = cast(x, dtype);
  if (dtypeOf(x) == DType::F32)
    widen(result).getDefiningOp()->setAttr(optionalRoundingAttr, builder.getUnitAttr());
  return result;
}

std::optional<HostTensor> GraphBuilder::tryEvaluate(Value x) {
  if (countOf(x) > maxEvaluatedElements)
    return std::nullopt;
  return evaluator.evaluate(x);
}

HostTensor GraphBuilder::evaluate(Value x, StringRef what) {
  std::optional<HostTensor> value = tryEvaluate(x);
  if (!value)
    throw DefiniteError(what.str() + " depends on the data, but must be known when compiling");
  return *value;
}

void GraphBuilder::checkAtRunTime(Value failed, StringRef message) {
  if (branchCondition)
    failed = create<AndOp>(failed, branchCondition);
  if (std::optional<HostTensor> known = tryEvaluate(failed))
    require(!llvm::is_contained(known->toIntegers(), 1), message);
  else
    check(failed, message);
}

void GraphBuilder::inBranch(Value condition, function_ref<void()> body) {
  llvm::SaveAndRestore restore(
      branchCondition, branchCondition ? create<AndOp>(branchCondition, condition) : condition);
  body();
}

/// Dead ops are gone by now, so a weight that is left is one that matters.
void GraphBuilder::warnOfState() {
  std::vector<std::string> state;
  llvm::sort(changedWeights);
  for (Operation &op : *block)
    if (auto name = op.getAttrOfType<StringAttr>("name"))
      if (llvm::binary_search(changedWeights, name.str()))
        state.push_back(name.str());
  if (!state.empty())
    warn(
        "the model changes " + listSome(state) +
        " as it runs, but a compiled model keeps no state: every run starts from the saved values");
}

ImportedModel GraphBuilder::finish() {
  outputLayers.noteMissing(problems);
  problems.reject();
  require(!outputs.empty(), "the model returns no tensor");

  Location nowhere = builder.getUnknownLoc();
  if (step)
    model.step = step->finish(outputs);
  func::ReturnOp::create(builder, nowhere, outputs);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (isOpTriviallyDead(&op))
      op.erase();
  warnOfState();

  model.module = ModuleOp::create(nowhere);
  (*model.module)->setAttr(versionAttr, builder.getI64IntegerAttr(moduleVersion));
  builder.setInsertionPointToEnd(model.module->getBody());
  auto main = func::FuncOp::create(
      builder, nowhere, defaultEntry,
      builder.getFunctionType(block->getArgumentTypes(), ValueRange(outputs).getTypes()));
  main.getBody().push_back(block.release());
  for (auto [index, port] : llvm::enumerate(summary.inputs)) {
    main.setArgAttr(index, portNameAttr, builder.getStringAttr(port.name));
    if (port.batched)
      main.setArgAttr(index, batchedAttr, builder.getUnitAttr());
  }
  for (auto [index, port] : llvm::enumerate(summary.outputs))
    main.setResultAttr(index, portNameAttr, builder.getStringAttr(port.name));
  for (size_t index : batchedOutputs)
    main.setResultAttr(index, batchedAttr, builder.getUnitAttr());
  return std::move(model);
}

} // namespace tcc
