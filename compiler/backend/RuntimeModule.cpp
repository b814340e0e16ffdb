#include "compiler/backend/RuntimeModule.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/Summary.h"
#include "compiler/backend/Tables.h"
#include "runtime/core/Note.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/EndianStream.h"

#include <set>

namespace tcc {
namespace {

using llvm::GlobalValue;
using llvm::GlobalVariable;

/// Exports the functions of runtime/core/Entry.c under the model's name and hides all else, so that
/// each model in a program has a core of its own.
void nameFunctions(llvm::Module &module, const EmittedModel &model) {
  auto isWanted = [&](llvm::StringRef name) {
    if (name == "reset" || name == "copy_state")
      return model.program.state.has_value();
    return model.options.profile || !name.ends_with("profile");
  };
  for (GlobalValue &value : module.global_values()) {
    llvm::StringRef name = value.getName();
    auto *function = llvm::dyn_cast<llvm::Function>(&value);
    if (value.isDeclaration() || !value.hasExternalLinkage() ||
        (function && function->hasFnAttribute("wasm-export-name")))
      continue;
    if (name.consume_front("model_") && isWanted(name))
      value.setName(model.options.name + "_" + name.str());
    else
      value.setLinkage(GlobalValue::InternalLinkage);
  }
}

/// An exported function that takes extents and arrays one by one, and hands the core lists of them.
class TypedFunction {
public:
  /// Its result and its first parameter are those of `callee`.
  TypedFunction(llvm::Module &module, const std::string &name, llvm::StringRef callee,
                size_t extentCount, size_t arrayCount)
      : builder(module.getContext()), callee(module.getFunction(callee)) {
    std::vector<llvm::Type *> parameters = {this->callee->getArg(0)->getType()};
    parameters.resize(1 + extentCount, builder.getInt64Ty());
    parameters.resize(1 + extentCount + arrayCount, builder.getPtrTy());
    function = llvm::Function::Create(
        llvm::FunctionType::get(this->callee->getReturnType(), parameters, /*isVarArg=*/false),
        GlobalValue::ExternalLinkage, name, module);
    function->setUWTableKind(llvm::UWTableKind::Default);
    builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
    passOne();
  }

  void passOne() { arguments.push_back(function->getArg(taken++)); }
  void passNumber(int64_t number) { arguments.push_back(builder.getInt64(number)); }
  void passNull() { arguments.push_back(llvm::Constant::getNullValue(builder.getPtrTy())); }

  void passList(size_t count) {
    llvm::Type *word = count ? function->getArg(taken)->getType() : builder.getInt64Ty();
    llvm::Value *list = builder.CreateAlloca(word, builder.getInt64(count));
    for (size_t i = 0; i < count; ++i)
      builder.CreateStore(function->getArg(taken++), builder.CreateConstGEP1_64(word, list, i));
    arguments.push_back(list);
  }

  void call(int64_t entry) {
    passNumber(entry);
    builder.CreateRet(builder.CreateCall(callee, arguments));
  }

private:
  llvm::IRBuilder<> builder;
  llvm::Function *callee;
  llvm::Function *function;
  std::vector<llvm::Value *> arguments;
  unsigned taken = 0;
};

void defineRun(llvm::Module &module, const EmittedModel &model, const EntryPoint &entry,
               int64_t index) {
  size_t inputs = entry.inputs.size(), outputs = entry.outputs.size();
  size_t extents = isOpen(entry) ? entry.extents.symbols.size() : hasRuntimeBatch(entry);
  TypedFunction run(module, model.functionName(entry),
                    isOpen(entry) ? "tccRunArraysAt" : "tccRunArrays", extents, inputs + outputs);
  if (isOpen(entry))
    run.passList(extents);
  else if (hasRuntimeBatch(entry))
    run.passOne();
  else
    run.passNumber(1);
  run.passList(inputs);
  run.passList(outputs);
  run.call(index);
}

void defineSizeFunctions(llvm::Module &module, const EmittedModel &model, const EntryPoint &entry,
                         int64_t index) {
  size_t extents = entry.extents.symbols.size(), outputs = entry.outputs.size();
  TypedFunction shapes(module, model.functionName(entry, "output_shapes"), "tccShapesAt", extents,
                       outputs);
  shapes.passList(extents);
  shapes.passNull();
  shapes.passList(outputs);
  shapes.call(index);

  TypedFunction bytes(module, model.functionName(entry, "workspace_bytes_for"),
                      "tccWorkspaceBytesAt", extents, 0);
  bytes.passList(extents);
  bytes.call(index);
}

/// A `TccEntryFunctions`: functions of the core, with `entry` as their last argument.
llvm::Constant *bindFunctions(llvm::Module &module, int64_t entry) {
  std::vector<llvm::Constant *> functions;
  for (const char *name :
       {"tccRunArrays", "tccRunArraysAt", "tccShapesAt", "tccWorkspaceBytesAt", "tccProfile"}) {
    llvm::Function *callee = module.getFunction(name);
    auto *type = llvm::FunctionType::get(callee->getReturnType(),
                                         callee->getFunctionType()->params().drop_back(),
                                         /*isVarArg=*/false);
    auto *bound = llvm::Function::Create(type, GlobalValue::InternalLinkage, name, module);
    bound->setUWTableKind(llvm::UWTableKind::Default);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", bound));
    auto arguments = llvm::to_vector_of<llvm::Value *>(llvm::make_pointer_range(bound->args()));
    arguments.push_back(builder.getInt64(entry));
    builder.CreateRet(builder.CreateCall(callee, arguments));
    functions.push_back(bound);
  }
  return llvm::ConstantStruct::getAnon(functions);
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
  Tables tables = buildTables(
      module, model, ObjectFormat::of(*model.target.platform).defineWeights(module, model.target));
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

std::string noteOf(const EmittedModel &model) {
  std::string bytes, content = model.options.name + '\0' + generateSummary(model) + '\0';
  llvm::raw_string_ostream out(bytes);
  static_assert(sizeof TCC_NOTE_OWNER == 4, "the owner needs no padding");
  for (size_t word : {sizeof TCC_NOTE_OWNER, content.size(), size_t{TCC_MODEL_ABI_VERSION}})
    llvm::support::endian::write<uint32_t>(out, word, llvm::endianness::little);
  out << TCC_NOTE_OWNER << '\0' << content;
  out.write_zeros(llvm::offsetToAlignment(content.size(), llvm::Align(4)));
  return bytes;
}

} // namespace

std::unique_ptr<llvm::Module> buildRuntimeModule(llvm::LLVMContext &context,
                                                 const EmittedModel &model) {
  llvm::MemoryBufferRef core(embedded::coreBitcode(*model.target.platform), "core");
  std::unique_ptr<llvm::Module> module = llvm::cantFail(llvm::parseBitcodeFile(core, context));
  module->setSourceFileName("runtime");
  nameFunctions(*module, model);
  std::vector<llvm::Constant *> functions;
  for (auto [index, entry] : llvm::enumerate(model.program.entries)) {
    defineRun(*module, model, entry, index);
    if (isOpen(entry))
      defineSizeFunctions(*module, model, entry, index);
    functions.push_back(bindFunctions(*module, index));
  }
  define(*module, "tccEntryFunctions", arrayOf(functions));
  defineTables(*module, model);
  const ObjectFormat &format = ObjectFormat::of(*model.target.platform);
  for (llvm::Function &function : *module)
    if (!function.isDeclaration())
      format.adapt(function, model);
  format.finishRuntime(*module, noteOf(model), model);
  return module;
}

void listSymbols(const llvm::Module &runtimeModule, Linkable &code) {
  std::set<std::string> libc = {"memcpy", "memmove", "memset"};
  for (const llvm::Function &function : runtimeModule) {
    if (function.isIntrinsic() || function.hasLocalLinkage())
      continue;
    if (!function.isDeclaration())
      code.exports.push_back(function.getName().str());
    // Only the functions of Windows start with a capital.
    else if (llvm::isUpper(function.getName().front()) && !function.hasHiddenVisibility())
      code.systemImports.push_back(function.getName().str());
    else if (!function.hasHiddenVisibility())
      libc.insert(function.getName().str());
  }
  code.libcImports.assign(libc.begin(), libc.end());
}

} // namespace tcc
