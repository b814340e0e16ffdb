#include "compiler/frontend/Training.h"

#include "compiler/import/Import.h"
#include "compiler/transforms/Differentiate.h"
#include "compiler/transforms/LimitLiberties.h"
#include "dialect/Builder.h"
#include "dialect/IrregularOps.h"
#include "dialect/PlanOps.h"
#include "dialect/ShapeOps.h"
#include "runtime/support/Error.h"
#include "runtime/support/Glob.h"
#include "runtime/support/Text.h"
#include "tcc/model.h"

#include "dialect/Attributes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The ports of a step, and how many samples they hold.
struct Batching {
  std::vector<Port> inputs, outputs;
  int64_t batch = 1;
  /// In an open model: the symbol that counts the samples, if one does.
  std::string symbol;

  bool isBatched() const { return llvm::any_of(inputs, std::mem_fn(&Port::batched)); }
};

/// The symbol that every input of an open model starts with, and has nowhere else.
const Symbol *findBatchSymbol(ArrayRef<Port> inputs) {
  auto isBatchOf = [&](const Port &input) {
    auto usesIt = [&](Extent x) {
      return x.dependsOn([&](const Symbol &s) { return Extent(s) == input.sizes[0]; });
    };
    return !input.sizes.empty() && input.sizes[0] == inputs[0].sizes[0] &&
           llvm::none_of(input.sizes.dropFront(), usesIt);
  };
  return !inputs.empty() && llvm::all_of(inputs, isBatchOf) ? inputs[0].sizes[0].asSymbol()
                                                            : nullptr;
}

/// A fixed first extent counts samples if the model could as well have had a run-time batch.
Batching findBatch(const EntrySignature &model, MLIRContext &context, const std::string &path,
                   const ImportOptions &options, int64_t mostSamples) {
  Batching exact{model.inputs, model.outputs};
  if (exact.isBatched())
    return {model.inputs, model.outputs, mostSamples};
  ImportOptions open = options;
  open.inputShapes.clear();
  for (const Port &input : model.inputs) {
    if (input.shape.empty() || input.shape[0] != model.inputs[0].shape[0] || input.shape[0] == 0 ||
        (!input.sizes.empty() && !input.sizes[0].isFixed() && !findBatchSymbol(model.inputs)))
      return exact;
    open.inputShapes.push_back({input.name, input.shape, /*runtimeBatch=*/true, input.dtype});
    open.inputShapes.back().shape[0] = 1;
  }
  if (model.inputs.empty())
    return exact;
  const Symbol *symbol = findBatchSymbol(model.inputs);
  if (symbol && (mostSamples < symbol->least || mostSamples > symbol->most))
    throw Error("the model was exported for batches of " + std::to_string(symbol->least) + " to " +
                std::to_string(symbol->most) +
                "; choose such a --batch-size, or widen that with --extent");
  // The proof is for the typical extents, at which the ranges of the others mean nothing.
  for (ExtentRange &range : open.extents)
    range.isShared = true;
  try {
    EntryGraphs proved = importInference(context, path, open, /*severalPlans=*/false).entries[0];
    return {proved.inputs, proved.outputs, symbol ? mostSamples : model.inputs[0].shape[0],
            symbol ? symbol->name : ""};
  } catch (const Error &) {
    if (symbol)
      throw;
    return exact;
  }
}

void freeze(std::vector<StateTensor> &state, ArrayRef<std::string> patterns) {
  auto isParameter = [](const StateTensor &tensor) { return tensor.kind != WeightKind::Buffer; };
  // A file in which nothing requires a gradient was saved for inference, and says nothing.
  if (llvm::none_of(state, [](const StateTensor &x) { return x.kind == WeightKind::Parameter; }))
    for (StateTensor &tensor : llvm::make_filter_range(state, isParameter))
      tensor.kind = WeightKind::Parameter;
  for (const std::string &pattern : patterns) {
    bool found = false;
    for (StateTensor &tensor : llvm::make_filter_range(state, isParameter)) {
      if (llvm::none_of(tensor.names,
                        [&](const std::string &x) { return matchesLayer(pattern, x); }))
        continue;
      tensor.kind = WeightKind::FrozenParameter;
      found = true;
    }
    if (!found)
      throw Error("--freeze " + quote(pattern) + " matches no parameter; `tcc inspect` lists them");
  }
}

/// The gradient of a few rows of a table is added to just those rows.
Value accumulate(TensorBuilder &b, Value sum, Value gradient, Value scale) {
  Value source = gradient;
  while (auto view = source.getDefiningOp<ReshapeOp>())
    source = view.getInput();
  auto rows = source.getDefiningOp<ScatterOp>();
  auto zeros = rows ? rows.getInput().getDefiningOp<BroadcastOp>() : nullptr;
  if (!zeros || rows.getKind() != Reduction::Sum || getSplat(zeros.getInput()) != 0.0)
    return b.add(b.mul(gradient, scale), sum);
  return b.reshape(b.scatter(b.reshape(sum, sizesOf(rows)), rows.getDim(), rows.getIndices(),
                             b.mul(rows.getUpdates(), scale), Reduction::Sum),
                   sizesOf(sum));
}

/// Appends the backward pass to an imported step, and lists the arrays of the two.
class StepBuilder {
public:
  StepBuilder(func::FuncOp function, const StepSignature &signature, const Batching &ports)
      : function(function), body(function.front()), state(signature.state), ports(ports),
        builder(body.getTerminator()), b(builder, builder.getUnknownLoc()) {
    training.hasTrainingMode = signature.hasTrainingMode;
    training.batch = ports.batch;
  }

  TrainingSignature build(std::vector<std::string> &warnings) {
    listForwardArrays();
    SmallVector<Value> values = llvm::map_to_vector(
        variables, [&](int64_t argument) -> Value { return body.getArgument(argument); });
    prepareToDifferentiate(body, values);
    EndForwardOp::create(builder, b.location, resultArrays.size());

    SmallVector<Value> results, seeds;
    for (size_t i = 0; i < ports.outputs.size(); ++i) {
      if (!isFloat(ports.outputs[i].dtype))
        continue;
      results.push_back(body.getTerminator()->getOperand(i));
      seeds.push_back(
          addArgument(results.back().getType(), derive(TCC_ROLE_OUTPUT_GRADIENT, resultArrays[i])));
    }
    SmallVector<Value> gradients = differentiate(body, values, results, seeds);
    explainMissing(gradients, warnings);
    returnGradients(gradients);

    function.setType(
        builder.getFunctionType(body.getArgumentTypes(), body.getTerminator()->getOperandTypes()));
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    argumentArrays.append(resultArrays);
    function->setAttr(arraysAttr, builder.getDenseI64ArrayAttr(argumentArrays));
    return std::move(training);
  }

private:
  int64_t list(Port port, int64_t role, int64_t source = -1) {
    training.arrays.push_back({std::move(port), role, source});
    return training.arrays.size() - 1;
  }
  int64_t derive(int64_t role, int64_t source) {
    return list(training.arrays[source].port, role, source);
  }
  Value addArgument(Type type, int64_t array) {
    argumentArrays.push_back(array);
    return body.addArgument(type, b.location);
  }
  void addResult(Value value, int64_t array) {
    resultArrays.push_back(array);
    body.getTerminator()->insertOperands(body.getTerminator()->getNumOperands(), value);
  }

  void listForwardArrays() {
    for (const Port &input : ports.inputs) {
      if (isFloat(input.dtype))
        variables.push_back(argumentArrays.size());
      argumentArrays.push_back(list(input, TCC_ROLE_INPUT));
    }
    for (const Port &output : ports.outputs)
      resultArrays.push_back(list(output, TCC_ROLE_OUTPUT));
    Value settings = body.getArgument(argumentArrays.size());
    argumentArrays.push_back(
        list({"settings", DType::I64, shapeOf(settings).vec()}, TCC_ROLE_SETTINGS));

    for (const StateTensor &tensor : state) {
      Port port{tensor.names.front(), tensor.initial.dtype, tensor.initial.shape().vec()};
      int64_t array =
          list(port, tensor.kind == WeightKind::Buffer ? TCC_ROLE_BUFFER : TCC_ROLE_PARAMETER);
      InitialValueOp::create(builder, b.location, array,
                             tensor.initial.toAttribute(builder.getContext()));
      if (tensor.kind == WeightKind::Parameter)
        variables.push_back(argumentArrays.size());
      argumentArrays.push_back(array);
      for (const std::string &name : ArrayRef(tensor.names).drop_front())
        list({name, port.dtype, port.shape}, TCC_ROLE_ALIAS, array);
      if (tensor.changes)
        resultArrays.push_back(derive(TCC_ROLE_NEW_BUFFER, array));
    }
  }

  bool isInput(int64_t argument) const { return argument < ports.inputs.size(); }

  void explainMissing(ArrayRef<Value> gradients, std::vector<std::string> &warnings) {
    std::vector<std::string> blocked;
    std::string barrier;
    bool anyParameterLearns = false;
    for (auto [argument, gradient] : llvm::zip(variables, gradients)) {
      anyParameterLearns |= gradient && !isInput(argument);
      std::string found = gradient ? "" : findGradientBarrier(body.getArgument(argument));
      if (found.empty())
        continue;
      barrier = found;
      if (!isInput(argument))
        blocked.push_back(training.arrays[argumentArrays[argument]].port.name);
    }
    bool isAllZero = llvm::all_of(gradients, std::logical_not());
    if (!barrier.empty() && (isAllZero || (!blocked.empty() && !anyParameterLearns)))
      throw Error(barrier + " has no gradient, so nothing before it can be trained; leave it out, "
                            "or stop before it with --output-layer");
    if (!blocked.empty())
      warnings.push_back(
          barrier + " has no gradient, so " + quote(blocked.back()) +
          (blocked.size() > 1 ? " and " + countedNoun(blocked.size() - 1, "other") : "") +
          " will not be trained");
  }

  void returnGradients(ArrayRef<Value> gradients) {
    SmallVector<std::pair<int64_t, Value>> ofParameters;
    for (auto [argument, gradient] : llvm::zip(variables, gradients)) {
      Value x = body.getArgument(argument);
      if (isInput(argument))
        addResult(gradient ? b.cast(gradient, dtypeOf(x)) : b.full(sizesOf(x), dtypeOf(x), 0),
                  derive(TCC_ROLE_INPUT_GRADIENT, argumentArrays[argument]));
      else if (gradient)
        ofParameters.emplace_back(argumentArrays[argument], gradient);
    }
    int64_t count = ofParameters.size();
    Value scales = addArgument(b.tensorType(count, DType::F32),
                               list({"scales", DType::F32, {count}}, TCC_ROLE_GRADIENT_SCALES));
    for (auto [index, entry] : llvm::enumerate(ofParameters)) {
      auto [parameter, gradient] = entry;
      int64_t array = derive(TCC_ROLE_PARAMETER_GRADIENT, parameter);
      Value sum = addArgument(gradient.getType(), array);
      // Added at once, a gradient is still in cache and soon frees its memory.
      if (Operation *op = gradient.getDefiningOp()) {
        builder.setInsertionPointAfter(op);
        b.location = op->getLoc();
      } else {
        builder.setInsertionPoint(body.getTerminator());
      }
      Value scale = b.reshape(b.slice(scales, 0, index, 1), {});
      addResult(accumulate(b, sum, gradient, scale), array);
    }
  }

  func::FuncOp function;
  Block &body;
  const std::vector<StateTensor> &state;
  const Batching &ports;
  OpBuilder builder;
  TensorBuilder b;
  TrainingSignature training;
  Shape argumentArrays, resultArrays;
  /// The arguments that get a gradient.
  Shape variables;
};

} // namespace

void addTrainingStep(ModelGraphs &model, const std::string &path, const ImportOptions &options,
                     const TrainingStepOptions &training, bool exact) {
  MLIRContext &context = *model.module->getContext();
  const EntrySignature &entry = model.entries.front();
  bool isOpenModel =
      !entry.extents.symbols.empty() && llvm::none_of(entry.inputs, std::mem_fn(&Port::batched));
  std::vector<Symbol> symbols = isOpenModel ? entry.extents.symbols : std::vector<Symbol>();
  Batching ports = findBatch(entry, context, path, options, training.batch);
  ImportedModel step =
      importStep(context, path, options, ports.batch, ports.isBatched(), symbols, ports.symbol);
  freeze(step.step.state, training.frozen);
  func::FuncOp function = step.entry();
  function.setName(trainingEntry);
  // One module must hold both functions before any pass frees the constants that it does not see.
  function->moveBefore(model.module->getBody(), model.module->getBody()->end());
  limitLiberties(function, exact);
  model.training = StepBuilder(function, step.step, ports).build(model.warnings);
  if (!isOpenModel)
    return;
  Sizes listed;
  for (Symbol &symbol : symbols)
    symbol = *listed.emplace_back(withRanges(Extent(symbol), step.extents.symbols)).asSymbol();
  function->setAttr(symbolsAttr, SizesAttr::get(&context, listed));
  model.training->extents = std::move(step.extents);
  model.training->extents.symbols = symbols;
  model.training->arrays.push_back(
      {{"extents", DType::I64, {std::ssize(symbols)}}, TCC_ROLE_EXTENTS});
}

} // namespace tcc
