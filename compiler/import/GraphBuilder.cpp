#include "compiler/import/GraphBuilder.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/saved/Format.h"
#include "dialect/ControlOps.h"
#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Liberties.h"
#include "extents/Ranges.h"
#include "extents/Text.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tcc {
namespace {

void recordExtents(func::FuncOp function, const OpenExtents &extents, bool isBatch) {
  Builder b(function);
  auto isLimited = [&](const Symbol &batch) {
    return batch.least > 0 || batch.most < maxElements || !extents.conditions.empty();
  };
  if (isBatch && isLimited(extents.symbols.front()))
    function->setAttr(batchAttr,
                      b.getStringAttr(formatExtent(Extent(extents.symbols.front()), true)));
  SmallVector<Attribute> pairs;
  for (const Condition &condition : extents.conditions)
    pairs.push_back(
        b.getStrArrayAttr({formatExtent(condition.claim.margin, true), condition.message}));
  if (!pairs.empty())
    function->setAttr(conditionsAttr, b.getArrayAttr(pairs));
}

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

void checkShape(const Sizes &shape) {
  require(shape.size() <= maxRank,
          "a tensor has " + Twine(shape.size()) + " dimensions; the limit is " + Twine(maxRank));
  Shape nonzero;
  for (Extent extent : shape) {
    if (!assumeAtMost(0, extent))
      throw Error("a tensor has the negative extent " + formatExtent(extent));
    nonzero.push_back(std::max<int64_t>(extent.typical(), 1));
  }
  if (product(nonzero) > maxElements)
    throw Error("a tensor of shape " + shape.format() + " is too large");
}

GraphBuilder::GraphBuilder(OpBuilder &builder, const ImportOptions &options, ExtentChoice choice)
    : TensorBuilder(builder, builder.getUnknownLoc()), options(options), choice(std::move(choice)),
      block(std::make_unique<Block>()), outputLayers(options.outputLayers) {
  builder.setInsertionPointToEnd(block.get());
}

void GraphBuilder::fail(const std::string &message) { throw Error(message); }

std::optional<SmallVector<Value>> GraphBuilder::addInputs(ArrayRef<DeclaredInput> declared,
                                                          const DeclaredExtents &extents) {
  std::optional<ResolvedInputs> resolved;
  if (auto refusal = attempt(
          "", [&] { resolved = resolveInputs(declared, extents, options, choice, problems); }))
    problems.note(refusal->cause);
  if (!resolved)
    return std::nullopt;
  summary.inputs = std::move(resolved->ports);
  summary.extents = std::move(resolved->extents);
  for (std::string &warning : resolved->warnings)
    warn(std::move(warning));
  isOpenModel = llvm::any_of(summary.inputs, [](const Port &port) { return !port.sizes.empty(); });

  ConditionScope scope(summary.extents.conditions, "an input");
  SmallVector<Value> values;
  for (const Port &port : summary.inputs) {
    Sizes shape = isOpenModel ? port.sizes : Sizes(port.shape);
    if (port.batched)
      shape[0] = *choice.batch;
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
    if (!weight.identity.empty())
      firstNames.try_emplace(weight.identity, name);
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
  if (!value && choice.state.contains(firstNameOf(name)))
    value = declareState(declared);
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

void GraphBuilder::setOutputs(ArrayRef<Value> values, std::vector<std::string> names) {
  if (!options.outputLayers.empty())
    return;
  setResults(values);
  model.outputNames = std::move(names);
}

void GraphBuilder::setResults(ArrayRef<Value> values) {
  if (!problems.empty())
    return;
  outputs.assign(values.begin(), values.end());
  summary.outputs.clear();
  bool hasBatch = llvm::is_contained(model.batchedInputs, true);
  for (auto [index, value] : llvm::enumerate(values)) {
    Port port{"output" + std::to_string(index), dtypeOf(value), Dims(typicalShapeOf(value)).vec()};
    port.batched = hasBatch && !port.shape.empty() && port.shape[0] == choice.batch;
    if (isOpenModel)
      port.sizes = sizesOf(value);
    summary.outputs.push_back(std::move(port));
  }
}

std::optional<Refusal> GraphBuilder::attempt(StringRef layer, function_ref<void()> body) {
  llvm::SaveAndRestore<Location> restore(
      location, layer.empty() ? location : NameLoc::get(builder.getStringAttr(layer)));
  ConditionScope scope(summary.extents.conditions,
                       isOpenModel && !layer.empty() ? "layer " + quote(layer) : "the model",
                       [&](const Condition &condition) { return checkLater(condition); });
  UnmetClaims unmet;
  try {
    body();
    auto isPinned = [&](const Symbol &symbol) {
      Reasons ignored;
      Symbol left = narrowed(symbol, summary.extents.conditions, ignored);
      return left.least == left.most;
    };
    if (wishes.empty() && !unmet.claims.empty() && llvm::any_of(summary.extents.symbols, isPinned))
      wishes = unmet.claims;
    return std::nullopt;
  } catch (const FileError &) {
    throw;
  } catch (const DefiniteError &error) {
    return Refusal{error.what(), /*isDefinite=*/true};
  } catch (const Error &error) {
    if (wishes.empty() && problems.empty())
      wishes = unmet.claims;
    auto isNamed = [&](const Symbol &x) { return StringRef(error.what()).contains(x.name); };
    if (dynamic_cast<const OpenExtentError *>(&error) &&
        llvm::any_of(summary.extents.measured, isNamed))
      return Refusal{
          "it needs an extent that is fixed when compiling, but this one depends on the data",
          /*isDefinite=*/true};
    return Refusal{error.what(), /*isDefinite=*/false};
  }
}

Value GraphBuilder::standIn(const Sizes &shape, DType dtype, bool dependsOnData) {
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

void GraphBuilder::inBranch(Value condition, function_ref<void()> body) {
  llvm::SaveAndRestore restore(
      branchCondition, branchCondition ? create<AndOp>(branchCondition, condition) : condition);
  body();
}

/// Passes take composite ops apart, and cannot refuse. What they will need of the run-time extents
/// is found out here.
void GraphBuilder::tryCompositeOps() {
  block->walk([&](Decomposable composite) {
    Operation &original = *composite;
    if (llvm::none_of(llvm::concat<Value>(original.getOperands(), original.getResults()), isOpen))
      return;
    Block scratch;
    OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointToEnd(&scratch);
    builder.clone(original);
    std::string layer = getLayerName(original.getLoc());
    std::vector<Condition> needs;
    std::optional<Refusal> refusal = attempt(layer, [&] {
      {
        ConditionScope scope(needs, layer.empty() ? "the model" : "layer " + quote(layer));
        for (Operation &op : scratch)
          if (auto part = dyn_cast<Decomposable>(op))
            part.decompose(*this);
      }
      builder.setInsertionPoint(&original);
      facts = {.graph = original.getBlock() != block.get()};
      for (const Condition &need : needs)
        ConditionScope::note(need);
    });
    if (refusal)
      problems.note(layer, original.getName().stripDialect(), refusal->cause);
  });
  problems.reject();
}

ImportedModel GraphBuilder::finish() {
  outputLayers.noteMissing(problems);
  problems.reject();
  require(!outputs.empty(), "the model returns no tensor");

  Location nowhere = builder.getUnknownLoc();
  if (step)
    model.step = step->finish(outputs);
  keepState();
  func::ReturnOp::create(builder, nowhere, outputs);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (isOpTriviallyDead(&op) || (retired.contains(&op) && op.use_empty()))
      op.erase();
  require(llvm::all_of(parameters.getArguments(), [](Value x) { return x.use_empty(); }),
          "a value inside a loop cannot be an output");
  warnOfState();
  if (isOpenModel)
    tryCompositeOps();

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
  recordExtents(main, summary.extents, llvm::is_contained(model.batchedInputs, true));
  require(!findUnmeasuredUse(main.front()), "a size from the data is used where it is not known");
  model.extents = summary.extents;
  model.extents.measured = findMeasured(main);
  return std::move(model);
}

} // namespace tcc
