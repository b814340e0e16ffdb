#include "compiler/backend/Tables.h"

#include "compiler/backend/CallSizes.h"
#include "compiler/target/Architecture.h"
#include "runtime/core/Tables.h"
#include "runtime/storage/Shape.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace tcc {
namespace {

using llvm::Constant;

class TableBuilder {
public:
  /// Equal tables are stored once.
  using Globals = llvm::DenseMap<Constant *, Constant *>;

  TableBuilder(llvm::Module &module, const EmittedModel &model, const Variant &variant,
               Constant *weights, Globals &globals)
      : module(module), context(module.getContext()), model(model), variant(variant),
        program(variant.program), weights(weights), globals(globals) {}

  Constant *inference(const EntryPoint &described) {
    entry = sized = &described;
    Constant *inputs = ports(entry->inputs), *outputs = ports(entry->outputs);
    std::vector<Constant *> layers;
    if (model.options.profile)
      layers = layersOf(entry->plans);
    callSizes.reset();
    if (!entry->extents.allSymbols().empty())
      callSizes.emplace(*entry);
    return programOf(entry->plans,
                     info(entry->inputs.size(), inputs, entry->outputs.size(), outputs, layers));
  }

  Constant *training(const Training &step) {
    callSizes.reset();
    // The ports of an open step are the model's, so its table has only what the plan needs.
    EntryPoint open{{.extents = step.extents}, {step.plan}};
    llvm::ArrayRef<Plan> plan = step.plan;
    if (!step.extents.symbols.empty()) {
      callSizes.emplace(open);
      plan = open.plans;
    }
    sized = callSizes ? &open : entry;
    Constant *arrays = array(step.arrays, [&](const TrainingArray &item) {
      return record<tcc_training_array>(port(item.port), item.role, item.source);
    });
    Constant *offsets = numbers(step.initialOffsets);
    std::vector<Constant *> layers = layersOf(step.plan);
    int64_t forwardLayers = step.forwardSteps < std::ssize(step.plan.steps)
                                ? step.plan.steps[step.forwardSteps].layer
                                : std::ssize(layers);
    Constant *description =
        record<tcc_training_info>(step.plan.batch, step.hasTrainingMode, step.arrays.size(), arrays,
                                  layers.size(), forwardLayers, array(layers));
    Constant *tables = programOf(plan, info(step.arrays.size(), null(), 0, null(), layers));
    return record<TccTraining>(description, tables, step.forwardSteps, offsets);
  }

private:
  std::vector<Constant *> layersOf(llvm::ArrayRef<Plan> plans) {
    std::vector<Constant *> layers;
    for (const Plan &plan : plans) {
      for (const Layer &layer : plan.layers) {
        Constant *name = string(layer.name), *op = string(layer.op);
        layers.push_back(
            record<tcc_layer>(name, op, string(layer.schedule), plan.batch, layer.flops));
      }
    }
    return layers;
  }

  Constant *info(size_t inputCount, Constant *inputs, size_t outputCount, Constant *outputs,
                 llvm::ArrayRef<Constant *> layers) {
    Constant *name = string(model.options.name), *cpu = string(variant.target.cpu);
    return record<tcc_model_info>(name, cpu, inputCount, inputs, outputCount, outputs,
                                  hasRuntimeBatch(*entry), model.program.weightsBytes,
                                  layers.size(), array(layers));
  }

  Constant *programOf(llvm::ArrayRef<Plan> plans, Constant *description) {
    std::vector<Constant *> planRecords, features = cpuChecks();
    int64_t firstLayer = 0;
    for (const Plan &plan : plans) {
      Constant *steps = array(plan.steps, [&](const Step &s) { return step(s, plan, firstLayer); });
      int64_t condition =
          plan.condition ? callSizes->instructions.of(plan.condition->asNumber()) : 0;
      planRecords.push_back(record<TccPlan>(plan.batch, plan.steps.size(), steps, condition));
      firstLayer += plan.layers.size();
    }
    Constant *planTable = array(planRecords), *file = weightsFile();
    // The steps have added their instructions by now.
    Constant *extents = callSizes ? extentsOf(*callSizes) : null();
    Constant *kept = state(), *name = string(entry->name);
    int64_t index = entry - program.entries.data();
    return record<TccProgram>(description, weights, workspaceBytes(plans), scratchBytes(plans),
                              plans.size(), planTable, features.size(), array(features), file,
                              extents, kept, entry->capacity, name, index,
                              std::ssize(program.entries) - 1 - index);
  }

  Constant *state() {
    if (!program.state)
      return null();
    Constant *initial = array(program.state->initial, [&](const TccInitialState &part) {
      return record<TccInitialState>(part.byteOffset, part.weightsOffset, part.bytes);
    });
    return global(record<TccState>(program.state->bytes, program.state->initial.size(), initial));
  }

  Constant *dimension(Extent size) {
    Dimension x = Dimension::of(size, sized->extents);
    return record<tcc_dimension>(string(x.formula), x.isFixed, x.extent, x.scale, x.offset);
  }

  Constant *dimensions(const std::vector<Port> &list) {
    return array(list, [&](const Port &port) {
      return array(sizesOf(port, sized->extents), [&](Extent size) { return dimension(size); });
    });
  }

  Constant *extentsOf(CallSizes &sizes) {
    const std::vector<Symbol> &symbols = sized->extents.symbols;
    Constant *lengths = array(sized->extents.lengths, [&](const KeptLength &length) {
      const std::string &name = length.symbol.name;
      return record<TccLength>(string(name), program.state->lengthOffsets.at(name),
                               sizes.instructions.of(length.next));
    });
    Constant *extents = array(symbols, [&](const Symbol &symbol) {
      return record<tcc_extent>(string(symbol.name), symbol.least, symbol.typical, symbol.most);
    });
    Constant *limits =
        array(sized->extents.measured, [&](const Symbol &x) { return field(x.most); });
    Constant *inputs = dimensions(sized->inputs), *outputs = dimensions(sized->outputs);
    Constant *code = array(sizes.instructions.list(), [&](const Instructions::Instruction &x) {
      return record<TccInstruction>(static_cast<int64_t>(x.operation), x.lhs, x.rhs,
                                    x.operation == TccRequireAtMost ? string(x.failure) : null());
    });
    Constant *typical = array(symbols, [&](const Symbol &x) { return field(x.typical); });
    Constant *portSizes = array(sizes.ports, [&](const CallSizes::PortSizes &port) {
      return record<TccPortSizes>(port.bytes, numbers(port.shape), port.isHeld);
    });
    return global(record<TccExtents>(
        record<tcc_extents_info>(symbols.size(), extents, inputs, outputs),
        sizes.instructions.list().size(), code, typical, portSizes, sizes.workspaceBytes,
        sizes.scratchBytes, sizes.mostTasks, sized->extents.lengths.size(), lengths,
        sized->extents.measured.size(), limits));
  }

  Constant *field(Constant *pointer) { return pointer; }
  Constant *field(std::integral auto number) {
    return llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(context), number);
  }

  template <typename Struct, typename... Fields>
  Constant *record(Fields... fields) {
    Constant *value = llvm::ConstantStruct::getAnon({field(fields)...});
    const llvm::DataLayout &layout = module.getDataLayout();
    if (layout.getPointerSize() == sizeof(void *) &&
        layout.getTypeAllocSize(value->getType()) != sizeof(Struct))
      llvm::reportFatalInternalError("a table's fields do not match its struct");
    return value;
  }

  Constant *null() { return llvm::ConstantPointerNull::get(llvm::PointerType::get(context, 0)); }

  Constant *global(Constant *value) {
    Constant *&variable = globals[value];
    if (!variable)
      variable = new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                          llvm::GlobalValue::PrivateLinkage, value, "table");
    return variable;
  }

  Constant *string(llvm::StringRef text) {
    return global(llvm::ConstantDataArray::getString(context, text));
  }

  Constant *array(llvm::ArrayRef<Constant *> items) {
    if (items.empty())
      return null();
    return global(
        llvm::ConstantArray::get(llvm::ArrayType::get(items[0]->getType(), items.size()), items));
  }

  template <typename Items, typename Convert>
  Constant *array(const Items &items, const Convert &convert) {
    return array(llvm::to_vector(llvm::map_range(items, convert)));
  }

  Constant *numbers(const std::vector<int64_t> &list) {
    return array(list, [&](int64_t number) { return field(number); });
  }

  Constant *port(const Port &port) {
    Constant *shape = numbers(port.shape);
    return record<tcc_port>(string(port.name), static_cast<int64_t>(port.dtype), port.shape.size(),
                            shape, port.batched, byteCount(port.dtype, elementCount(port.shape)));
  }

  Constant *ports(const std::vector<Port> &list) {
    return array(list, [&](const Port &item) { return port(item); });
  }

  int64_t base(const Address &address) const {
    switch (address.region) {
    case Address::Region::Weights:
      return TccBaseWeights;
    case Address::Region::Extents:
      return TccBaseExtents;
    case Address::Region::State:
      return TccBaseState;
    case Address::Region::Seed:
      return TccBaseSeed;
    case Address::Region::Buffer:
    case Address::Region::Workspace:
      return TccBaseWorkspace;
    case Address::Region::Input:
      return TccBaseFirstPort + address.port;
    case Address::Region::Output:
      return TccBaseFirstPort + entry->inputs.size() + address.port;
    }
    llvm_unreachable("unknown region");
  }

  Constant *kernel(const std::string &name) {
    llvm::Type *pointer = null()->getType();
    auto *type = llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                                         {pointer, llvm::Type::getInt64Ty(context), pointer},
                                         /*isVarArg=*/false);
    auto *function = llvm::cast<llvm::Function>(
        module.getOrInsertFunction(model.kernelSymbol(variant, name), type).getCallee());
    function->setVisibility(llvm::GlobalValue::HiddenVisibility);
    return function;
  }

  Constant *step(const Step &step, const Plan &plan, int64_t firstLayer) {
    bool open = isOpen(*sized);
    std::vector<Address> addresses = step.reads;
    llvm::append_range(addresses, step.writes);
    Constant *arguments = array(addresses, [&](const Address &address) {
      return record<TccArgument>(base(address), open ? callSizes->offsetOf(address, plan)
                                                     : address.byteOffset.fixed());
    });
    Constant *needs = numbers(step.needs);
    Constant *code = step.kind == TccStepLaunch ? kernel(step.kernel) : null();
    return record<TccStep>(
        static_cast<int64_t>(step.kind), code,
        open ? callSizes->instructions.of(step.tasks) : step.tasks.fixed(), addresses.size(),
        step.reads.size(), arguments,
        step.failure.empty() && step.kind != TccStepCheck ? null() : string(step.failure),
        firstLayer + step.layer, step.needs.size(), needs, step.target, step.joins);
  }

  Constant *weightsFile() {
    if (!model.weightsHeader)
      return null();
    std::string name = weightsFileName(model.options);
    auto message = [&](const std::string &problem) {
      return string("the weights file of the model " + model.options.name + " (" + quote(name) +
                    ") " + problem);
    };
    std::string remedy = "; use the one that was compiled with it";
    Constant *messages[] = {
        string(name),
        message("cannot be opened; keep it beside the library or program, or set weights_path"),
        message("belongs to another model or compilation, or is no weights file" + remedy),
        message("has the format of another version of tcc" + remedy),
        message("is truncated or damaged; copy it or compile the model again")};
    return global(record<TccWeightsFile>(model.weightsHeader->bytes, model.weightsHeader->checksum,
                                         messages[0], messages[1], messages[2], messages[3],
                                         messages[4]));
  }

  std::vector<Constant *> cpuChecks() {
    std::vector<Constant *> checks;
    for (const CpuFeature &feature : variant.target.platform->architecture->optionalFeatures()) {
      std::string name(feature.name);
      if (!llvm::is_contained(llvm::split(variant.target.features, ','), "+" + name))
        continue;
      std::string failure = "the model " + model.options.name + " was compiled for " +
                            model.cpus() + " and needs " + name +
                            ", which this CPU lacks; compile it here, or with a lower --cpu";
      checks.push_back(record<TccCpuFeature>(feature.leaf, feature.subleaf,
                                             static_cast<int>(feature.reg), feature.bit,
                                             feature.savedState, string(failure)));
    }
    return checks;
  }

  llvm::Module &module;
  llvm::LLVMContext &context;
  const EmittedModel &model;
  const Variant &variant;
  const Program &program;
  /// The one whose tables are being built.
  const EntryPoint *entry = nullptr;
  /// The same, or for an open training step one with its extents.
  const EntryPoint *sized = nullptr;
  std::optional<CallSizes> callSizes;
  Constant *weights;
  Globals &globals;
};

} // namespace

Tables buildTables(llvm::Module &module, const EmittedModel &model, Constant *weights) {
  TableBuilder::Globals globals;
  Tables tables;
  for (const Variant &variant : model.variants) {
    TableBuilder builder(module, model, variant, weights, globals);
    for (const EntryPoint &entry : variant.program.entries)
      tables.programs.push_back(builder.inference(entry));
    if (variant.program.training)
      tables.trainings.push_back(builder.training(*variant.program.training));
  }
  return tables;
}

} // namespace tcc
