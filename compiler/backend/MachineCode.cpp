#include "compiler/backend/MachineCode.h"

#include "compiler/backend/ObjectFormat.h"
#include "compiler/target/Architecture.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

namespace tcc {
namespace {

/// The kernels arrive tiled, unrolled and vectorized, so LLVM only tidies them. It hoists
/// constant offsets out of loops as addresses of their own, which would spill: the last passes undo
/// that.
constexpr llvm::StringLiteral kernelPasses =
    "always-inline,globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,separate-const-offset-from-gep,early-cse,loop-mssa(licm))";

/// A part must be worth the cost of setting up a code generator for it.
constexpr int64_t instructionsPerPart = 3000;
constexpr int64_t maxParts = 32;

bool isWasm(const Target &target) { return target.platform->system == System::Wasm; }

/// Named features alone select instructions; the processor's name only tunes.
llvm::StringRef baselineCpu(const Target &target) {
  return target.platform->architecture->names().baselineCpu;
}

std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target, bool optimize) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    for (const Architecture *architecture : allArchitectures())
      architecture->initializeLlvm();
  });
  llvm::Triple triple(target.platform->triple);
  std::string error;
  const llvm::Target *generator = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!generator)
    llvm::reportFatalInternalError(llvm::StringRef(error));
  llvm::TargetOptions options;
  options.UseInitArray = true;
  options.LoopAlignment = 32;
  return std::unique_ptr<llvm::TargetMachine>(generator->createTargetMachine(
      triple, baselineCpu(target), "", options,
      isWasm(target) ? llvm::Reloc::Static : llvm::Reloc::PIC_, llvm::CodeModel::Small,
      optimize ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::Less));
}

void runPasses(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

std::string generate(llvm::Module &module, const EmittedModel &model, llvm::StringRef pipeline,
                     llvm::CodeGenFileType type) {
  auto machine = createMachine(model.target, model.options.optimize);
  runPasses(module, *machine, pipeline);
  ObjectFormat::of(*model.target.platform).prepareForSelection(module, model.target);
  llvm::SmallString<0> code;
  {
    llvm::raw_svector_ostream out(code);
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(passes, out, nullptr, type))
      llvm::reportFatalInternalError("LLVM cannot write this kind of file");
    passes.run(module);
  }
  return std::string(code);
}

bool isKernel(const llvm::Function &function) {
  return !function.isDeclaration() && function.hasExternalLinkage();
}

/// Divides the kernels into parts of about equal size.
std::vector<llvm::StringSet<>> partition(const llvm::Module &kernels) {
  std::vector<std::pair<int64_t, llvm::StringRef>> bySize;
  int64_t total = 0;
  for (const llvm::Function &function : llvm::make_filter_range(kernels, isKernel)) {
    bySize.emplace_back(function.getInstructionCount(), function.getName());
    total += bySize.back().first;
  }
  llvm::sort(bySize, std::greater());
  std::vector<llvm::StringSet<>> parts(
      std::min<int64_t>({total / instructionsPerPart + 1, maxParts, std::ssize(bySize)}));
  std::vector<int64_t> sizes(parts.size());
  for (auto [size, name] : bySize) {
    size_t smallest = llvm::min_element(sizes) - sizes.begin();
    sizes[smallest] += size;
    parts[smallest].insert(name);
  }
  return parts;
}

/// A context serves one thread, so each part is read from bitcode into its own.
std::string generatePart(llvm::StringRef bitcode, const llvm::StringSet<> &part,
                         const EmittedModel &model) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module =
      llvm::cantFail(llvm::getLazyBitcodeModule({bitcode, "kernels"}, context));
  for (llvm::Function &function : *module)
    if (isKernel(function) && !part.contains(function.getName()))
      function.deleteBody();
  llvm::cantFail(module->materializeAll());
  return generate(*module, model, kernelPasses, llvm::CodeGenFileType::ObjectFile);
}

void addAttributes(llvm::Function &function, const Target &target) {
  function.addFnAttr("target-cpu", baselineCpu(target));
  function.addFnAttr("target-features", target.features);
  function.addFnAttr("tune-cpu", llvm::StringRef(target.cpu).split('+').first);
  // Tuning for most AVX-512 processors would otherwise split each vector in two.
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("min-legal-vector-width", "512");
  function.addFnAttr("no-builtins");
  function.setDoesNotThrow();
  function.setUWTableKind(llvm::UWTableKind::Default);
}

void prepareKernels(llvm::Module &kernels, const Variant &variant, const EmittedModel &model) {
  auto machine = createMachine(model.target, model.options.optimize);
  kernels.setTargetTriple(machine->getTargetTriple());
  kernels.setDataLayout(machine->createDataLayout());
  kernels.setModuleIdentifier("kernels");
  kernels.setSourceFileName("kernels");
  kernels.setPICLevel(llvm::PICLevel::BigPIC);

  llvm::StringSet<> used;
  for (const Plan *plan : allPlans(variant.program))
    for (const Step &step : plan->steps)
      used.insert(step.kernel);
  for (llvm::GlobalObject &object : kernels.global_objects()) {
    if (object.isDeclaration())
      continue;
    if (auto *function = llvm::dyn_cast<llvm::Function>(&object)) {
      addAttributes(*function, variant.target);
      ObjectFormat::of(*model.target.platform).adapt(*function, model);
    }
    if (!object.hasName() || !used.contains(object.getName())) {
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
      continue;
    }
    object.setName(model.kernelSymbol(variant, object.getName().str()));
    object.setLinkage(llvm::GlobalValue::ExternalLinkage);
    object.setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
}

} // namespace

std::unique_ptr<llvm::Module> joinKernels(llvm::MutableArrayRef<Variant> variants,
                                          const EmittedModel &model) {
  for (Variant &variant : variants)
    prepareKernels(*variant.kernels, variant, model);
  std::unique_ptr<llvm::Module> all = std::move(variants.front().kernels);
  for (Variant &variant : variants.drop_front())
    if (llvm::Linker::linkModules(*all, std::move(variant.kernels)))
      llvm::reportFatalInternalError("the variants' kernels clash");
  return all;
}

std::string printKernelIr(llvm::Module &kernels, const EmittedModel &model) {
  runPasses(kernels, *createMachine(model.target, model.options.optimize), kernelPasses);
  std::string text;
  llvm::raw_string_ostream(text) << kernels;
  return text;
}

std::string printKernelAssembly(llvm::Module &kernels, const EmittedModel &model) {
  return generate(kernels, model, kernelPasses, llvm::CodeGenFileType::AssemblyFile);
}

std::string generateOneObject(llvm::Module &runtime, std::unique_ptr<llvm::Module> kernels,
                              const EmittedModel &model) {
  runPasses(*kernels, *createMachine(model.target, model.options.optimize), kernelPasses);
  if (llvm::Linker::linkModules(runtime, std::move(kernels)))
    llvm::reportFatalInternalError("the kernels clash with the runtime");
  // Microsoft's linker would warn of the directive that hides a symbol.
  for (llvm::Function &function : runtime)
    if (function.hasHiddenVisibility())
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
  return generate(runtime, model, "globaldce", llvm::CodeGenFileType::ObjectFile);
}

std::vector<std::string> generateObjects(llvm::Module &runtime,
                                         std::unique_ptr<llvm::Module> kernels,
                                         const EmittedModel &model) {
  std::vector<llvm::StringSet<>> parts = partition(*kernels);
  std::string bitcode;
  llvm::raw_string_ostream out(bitcode);
  llvm::WriteBitcodeToFile(*kernels, out);
  kernels.reset();

  std::vector<std::string> objects(1 + parts.size());
  llvm::DefaultThreadPool pool;
  for (size_t i = 0; i < parts.size(); ++i)
    pool.async([&, i] { objects[1 + i] = generatePart(bitcode, parts[i], model); });
  pool.async([&] {
    objects[0] = generate(runtime, model, "globaldce", llvm::CodeGenFileType::ObjectFile);
  });
  pool.wait();
  return objects;
}

} // namespace tcc
