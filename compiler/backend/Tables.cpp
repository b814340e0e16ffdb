#include "compiler/backend/Tables.h"

#include "compiler/codegen/CpuFeatures.h"
#include "runtime/core/Tables.h"
#include "runtime/storage/Shape.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace tcc {
namespace {

using llvm::Constant;

class TableBuilder {
public:
  TableBuilder(llvm::Module &module, const EmittedModel &model)
      : module(module), context(module.getContext()), model(model), program(model.program) {}

  Constant *build(Constant *weights) {
    std::vector<Constant *> layers, plans, features = cpuChecks();
    for (const Plan &plan : program.plans) {
      int64_t firstLayer = layers.size();
      if (model.options.profile)
        for (const Layer &layer : plan.layers)
          layers.push_back(record<tcc_layer>(string(layer.name), string(layer.op),
                                             string(layer.schedule), plan.batch, layer.flops));
      Constant *steps = array(plan.steps, [&](const Step &s) { return step(s, firstLayer); });
      plans.push_back(record<TccPlan>(plan.batch, plan.steps.size(), steps));
    }
    Constant *inputs = ports(program.inputs), *outputs = ports(program.outputs);
    Constant *name = string(model.options.name), *cpu = string(model.target.cpu);
    Constant *layerTable = array(layers), *planTable = array(plans);
    return record<TccProgram>(name, cpu, program.inputs.size(), inputs, program.outputs.size(),
                              outputs, model.hasRuntimeBatch(), program.weightsBytes, layers.size(),
                              layerTable, weights, model.workspaceBytes(), model.scratchBytes(),
                              plans.size(), planTable, features.size(), array(features));
  }

private:
  Constant *field(Constant *pointer) { return pointer; }
  Constant *field(std::integral auto number) {
    return llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(context), number);
  }

  template <typename Struct, typename... Fields>
  Constant *record(Fields... fields) {
    static_assert(sizeof(Struct) == 8 * sizeof...(Fields), "the fields must match the struct");
    return llvm::ConstantStruct::getAnon({field(fields)...});
  }

  Constant *null() { return llvm::ConstantPointerNull::get(llvm::PointerType::get(context, 0)); }

  /// Equal tables are stored once.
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

  template <typename Item, typename Convert>
  Constant *array(const std::vector<Item> &items, const Convert &convert) {
    return array(llvm::to_vector(llvm::map_range(items, convert)));
  }

  Constant *ports(const std::vector<Port> &list) {
    return array(list, [&](const Port &port) {
      Constant *shape = array(port.shape, [&](int64_t extent) { return field(extent); });
      return record<tcc_port>(string(port.name), static_cast<int64_t>(port.dtype),
                              port.shape.size(), shape, port.batched,
                              byteCount(port.dtype, elementCount(port.shape)));
    });
  }

  int64_t base(const Address &address) const {
    switch (address.region) {
    case Address::Region::Weights:
      return TccBaseWeights;
    case Address::Region::Workspace:
      return TccBaseWorkspace;
    case Address::Region::Input:
      return TccBaseFirstPort + address.port;
    case Address::Region::Output:
      return TccBaseFirstPort + program.inputs.size() + address.port;
    }
    llvm_unreachable("unknown region");
  }

  Constant *kernel(const std::string &name) {
    auto *type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false);
    auto *function = llvm::cast<llvm::Function>(
        module.getOrInsertFunction(model.privateSymbol(name), type).getCallee());
    function->setVisibility(llvm::GlobalValue::HiddenVisibility);
    return function;
  }

  Constant *step(const Step &step, int64_t firstLayer) {
    Constant *arguments = array(step.arguments, [&](const Address &address) {
      return record<TccArgument>(base(address), address.byteOffset);
    });
    bool isCheck = step.kernel.empty();
    return record<TccStep>(isCheck ? null() : kernel(step.kernel), step.tasks,
                           step.arguments.size(), arguments,
                           isCheck ? string(step.failure) : null(), firstLayer + step.layer);
  }

  std::vector<Constant *> cpuChecks() {
    std::vector<Constant *> checks;
    for (const CpuFeature &feature : cpuFeatures()) {
      std::string name(feature.name);
      if (!llvm::is_contained(llvm::split(model.target.features, ','), "+" + name))
        continue;
      std::string failure = "the model " + model.options.name + " was compiled for " +
                            model.target.cpu + " and needs " + name +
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
  const Program &program;
  llvm::DenseMap<Constant *, Constant *> globals;
};

} // namespace

Constant *buildTables(llvm::Module &module, const EmittedModel &model, Constant *weights) {
  return TableBuilder(module, model).build(weights);
}

} // namespace tcc
