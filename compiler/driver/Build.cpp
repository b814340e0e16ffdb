#include "compiler/driver/Build.h"

#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Plans.h"
#include "compiler/driver/Translate.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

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

/// Takes a module that has been through the shared pipeline to one machine's plans and kernels.
Variant buildVariant(OwningOpRef<ModuleOp> module, const BatchedModel &model, const Target &target,
                     bool retile, const CompileOptions &options, WeightsBlob &weights,
                     llvm::LLVMContext &context) {
  Variant variant{target, {model.inputs, model.outputs}};
  variant.program.training = model.training;
  setMachine(*module, target.machine);
  runPasses(*module, [&](OpPassManager &passes) { buildMachinePipeline(passes, options, retile); });
  readPlans(*module, model.batches, variant.program, weights);
  runPasses(*module, [](OpPassManager &passes) { passes.addPass(createLowerToLLVMPass()); });
  variant.kernels = translateKernels(*module, context);
  return variant;
}

} // namespace

std::vector<Target> resolveTargets(const CompileOptions &options) {
  std::vector<Target> targets = resolveTargets(options.cpu, options.tune, options.triple);
  requireRuntimeCore(targets.front());
  return targets;
}

void buildModel(BatchedModel model, ArrayRef<Target> targets, EmitOptions emit,
                const CompileOptions &options) {
  setMachine(*model.module, targets.front().machine);
  runPasses(*model.module, [&](OpPassManager &passes) { buildSharedPipeline(passes, options); });

  llvm::LLVMContext context;
  WeightsBlob weights;
  std::vector<Variant> variants;
  for (const Target &target : targets) {
    OwningOpRef<ModuleOp> module =
        &target == &targets.back() ? model.module.release() : model.module->clone();
    variants.push_back(buildVariant(std::move(module), model, target, /*retile=*/!variants.empty(),
                                    options, weights, context));
  }
  Program &first = variants.front().program;
  weights.moveInto(first);

  emit.separateWeights = options.separateWeights || first.weightsBytes > mostEmbeddedBytes;
  if (emit.separateWeights && !options.separateWeights)
    llvm::errs() << "tcc: note: " << formatBytes(first.weightsBytes)
                 << " of weights are too many to embed, so they go beside the library, into "
                 << quote(weightsFileName(emit)) << "\n";
  emitModel(std::move(variants), emit);
}

} // namespace tcc
