#include "compiler/driver/Driver.h"

#include "compiler/backend/Backend.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/driver/Batches.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Plans.h"
#include "compiler/driver/Translate.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace tcc {
namespace {

/// `TCC_TRACE=times` prints each pass's time, and `TCC_TRACE=passes` the module after each.
void traceIfAsked(PassManager &passes) {
  const char *trace = std::getenv("TCC_TRACE");
  if (trace && StringRef(trace) == "times")
    passes.enableTiming();
  if (trace && StringRef(trace) == "passes")
    passes.enableIRPrinting(
        [](Pass *, Operation *) { return false; }, [](Pass *, Operation *) { return true; },
        /*printModuleScope=*/false, /*printAfterOnlyOnChange=*/true,
        /*printAfterOnlyOnFailure=*/false, llvm::errs(),
        OpPrintingFlags().elideLargeElementsAttrs().elideLargeResourceString(0));
}

/// An imported model is valid, so a pass that fails on it has a bug.
void runPasses(ModuleOp module, function_ref<void(OpPassManager &)> build) {
  PassManager passes(module.getContext());
  build(passes);
  traceIfAsked(passes);
  std::string problem;
  ScopedDiagnosticHandler handler(module.getContext(), [&](Diagnostic &diagnostic) {
    if (problem.empty())
      problem = diagnostic.str();
  });
  if (failed(passes.run(module)))
    throw Error("internal error (" + problem + "); please report it, and try -O0 meanwhile");
}

void saveModule(ModuleOp module, const std::string &output) {
  std::string content;
  llvm::raw_string_ostream out(content);
  if (output.ends_with(".mlir"))
    module.print(out, OpPrintingFlags().enableDebugInfo());
  else if (failed(writeBytecodeToFile(module, out)))
    throw Error("internal error: the module could not be written as bytecode");
  writeFile(output, content);
}

struct Context : MLIRContext {
  Context() : MLIRContext(Threading::DISABLED) {
    DialectRegistry registry;
    registerDialects(registry);
    appendDialectRegistry(registry);
  }
};

} // namespace

void compileModel(const std::string &path, const std::string &output,
                  const CompileOptions &options) {
  Target target = resolveTarget(options.cpu, options.tune);
  bool native = isNativeOutput(output);
  std::string name = native ? symbolPrefix(options.name, output) : "";
  Context context;
  BatchedModel model = inFile(
      path, [&] { return importBatches(context, path, options, native && options.optimize); });
  for (const std::string &warning : model.warnings)
    llvm::errs() << "tcc: warning: " << warning << "\n";
  if (!native)
    return saveModule(*model.module, output);

  Program program{model.inputs, model.outputs};
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> kernels = inFile(path, [&] {
    setMachine(*model.module, target.machine);
    runPasses(*model.module, [&](OpPassManager &passes) { buildPipeline(passes, options); });
    readPlans(*model.module, model.batches, program);
    runPasses(*model.module,
              [](OpPassManager &passes) { passes.addPass(createLowerToLLVMPass()); });
    return translateKernels(*model.module, llvmContext);
  });
  model.module = nullptr;
  emitModel(std::move(kernels), program, target, {name, output, options.optimize, options.profile});
}

ModelSummary summarizeModel(const std::string &path, const CompileOptions &options) {
  Context context;
  return describeModel(context, path, options);
}

} // namespace tcc
