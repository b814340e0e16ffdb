#include "compiler/driver/Build.h"

#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Plans.h"
#include "compiler/driver/Translate.h"
#include "runtime/support/Error.h"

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

} // namespace

std::vector<Target> resolveTargets(const CompileOptions &options) {
  return {resolveTarget(options.cpu, options.tune)};
}

void buildModel(BatchedModel model, ArrayRef<Target> targets, const EmitOptions &emit,
                const CompileOptions &options) {
  Program program{model.inputs, model.outputs};
  program.training = model.training;
  setMachine(*model.module, targets.front().machine);
  runPasses(*model.module, [&](OpPassManager &passes) { buildPipeline(passes, options); });
  WeightsBlob weights;
  readPlans(*model.module, model.batches, program, weights);
  weights.moveInto(program);
  runPasses(*model.module, [](OpPassManager &passes) { passes.addPass(createLowerToLLVMPass()); });
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> kernels = translateKernels(*model.module, context);
  model.module = nullptr;
  emitModel(std::move(kernels), program, targets.front(), emit);
}

} // namespace tcc
