#include "compiler/backend/RuntimeModule.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/ObjectFormat.h"
#include "compiler/backend/Summary.h"
#include "compiler/backend/Tables.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

#include <set>

namespace tcc {
namespace {

using llvm::GlobalValue;
using llvm::GlobalVariable;

/// Exports the functions of runtime/core/Entry.c under the model's name and hides all else, so that
/// each model in a program has a core of its own.
void nameEntryPoints(llvm::Module &module, const EmitOptions &options) {
  for (GlobalValue &value : module.global_values()) {
    llvm::StringRef name = value.getName();
    if (value.isDeclaration() || !value.hasExternalLinkage())
      continue;
    if (name.consume_front("model_") && (options.profile || !name.ends_with("profile")))
      value.setName(options.name + "_" + name.str());
    else
      value.setLinkage(GlobalValue::InternalLinkage);
  }
}

/// Defines `run`, which takes one pointer per array and hands the core a list of them.
void defineRun(llvm::Module &module, const EmittedModel &model) {
  llvm::IRBuilder<> builder(module.getContext());
  size_t inputs = model.program.inputs.size(), ports = inputs + model.program.outputs.size();
  std::vector<llvm::Type *> parameters = {builder.getPtrTy()};
  if (model.hasRuntimeBatch())
    parameters.push_back(builder.getInt64Ty());
  size_t firstPort = parameters.size();
  parameters.resize(firstPort + ports, builder.getPtrTy());

  auto *run = llvm::Function::Create(
      llvm::FunctionType::get(builder.getInt32Ty(), parameters, /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, model.options.name + "_run", module);
  run->setUWTableKind(llvm::UWTableKind::Default);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", run));
  llvm::Value *arrays = builder.CreateAlloca(builder.getPtrTy(), builder.getInt64(ports));
  auto slot = [&](size_t port) {
    return builder.CreateConstGEP1_64(builder.getPtrTy(), arrays, port);
  };
  for (size_t port = 0; port < ports; ++port)
    builder.CreateStore(run->getArg(firstPort + port), slot(port));
  llvm::Value *batch = builder.getInt64(1);
  if (model.hasRuntimeBatch())
    batch = run->getArg(1);
  builder.CreateRet(builder.CreateCall(module.getFunction("tccRunArrays"),
                                       {run->getArg(0), batch, arrays, slot(inputs)}));
}

/// A stand-in, which the object format replaces.
GlobalVariable *defineWeights(llvm::Module &module, const Target &target) {
  auto *type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), weightsAlignment);
  auto *weights = new GlobalVariable(module, type, /*isConstant=*/true, GlobalValue::PrivateLinkage,
                                     llvm::Constant::getNullValue(type), "weights");
  weights->setAlignment(llvm::Align(weightsAlignment));
  ObjectFormat::of(target).placeWeights(*weights, target);
  return weights;
}

void define(llvm::Module &module, llvm::StringRef name, llvm::Constant *value) {
  auto *definition = new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                        GlobalValue::InternalLinkage, value);
  GlobalVariable *declaration = module.getNamedGlobal(name);
  definition->takeName(declaration);
  declaration->replaceAllUsesWith(definition);
  declaration->eraseFromParent();
}

llvm::Constant *arrayOf(llvm::ArrayRef<llvm::Constant *> items) {
  return llvm::ConstantArray::get(llvm::ArrayType::get(items[0]->getType(), items.size()), items);
}

void defineTables(llvm::Module &module, const EmittedModel &model) {
  llvm::IRBuilder<> builder(module.getContext());
  Tables tables = buildTables(module, model, defineWeights(module, model.target));
  define(module, "tccVariantCount", builder.getInt64(model.variants.size()));
  define(module, "tccPrograms", arrayOf(tables.programs));
  if (!tables.trainings.empty())
    return define(module, "tccTrainings", arrayOf(tables.trainings));

  llvm::Function *describe = module.getFunction("tccDescribeTraining");
  describe->dropAllReferences();
  describe->setAttributes({});
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", describe));
  builder.CreateRet(llvm::Constant::getNullValue(builder.getPtrTy()));
}

} // namespace

std::unique_ptr<llvm::Module> buildRuntimeModule(llvm::LLVMContext &context,
                                                 const EmittedModel &model) {
  llvm::MemoryBufferRef core(embedded::coreBitcode(*model.target.architecture), "core");
  std::unique_ptr<llvm::Module> module = llvm::cantFail(llvm::parseBitcodeFile(core, context));
  module->setSourceFileName("runtime");
  nameEntryPoints(*module, model.options);
  defineRun(*module, model);
  defineTables(*module, model);
  ObjectFormat::of(model.target)
      .addNote(*module, model.options.name + '\0' + generateSummary(model) + '\0');
  return module;
}

std::vector<std::string> libcFunctions(const llvm::Module &runtimeModule) {
  std::set<std::string> names = {"memcpy", "memmove", "memset"};
  for (const llvm::Function &function : runtimeModule)
    if (function.isDeclaration() && !function.isIntrinsic() && !function.hasHiddenVisibility())
      names.insert(function.getName().str());
  return {names.begin(), names.end()};
}

} // namespace tcc
