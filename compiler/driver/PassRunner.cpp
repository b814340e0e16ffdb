#include "compiler/driver/PassRunner.h"

#include "runtime/support/Error.h"

#include "mlir/Pass/Pass.h"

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

} // namespace

void runPasses(Operation *module, function_ref<void(OpPassManager &)> add) {
  PassManager passes(module->getContext());
  add(passes);
  traceIfAsked(passes);
  std::string problem;
  ScopedDiagnosticHandler handler(module->getContext(), [&](Diagnostic &diagnostic) {
    if (problem.empty())
      problem = diagnostic.str();
  });
  if (failed(passes.run(module)))
    throw Error("internal error (" + problem + "); please report it, and try -O0 meanwhile");
}

} // namespace tcc
