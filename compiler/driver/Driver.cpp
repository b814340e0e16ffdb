#include "compiler/driver/Driver.h"

#include "compiler/backend/Backend.h"
#include "compiler/driver/Build.h"
#include "compiler/driver/LowerPrecision.h"
#include "compiler/driver/Pipeline.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"

#include "mlir/Bytecode/BytecodeWriter.h"

using namespace mlir;

namespace tcc {
namespace {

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
  std::vector<Target> targets = resolveTargets(options);
  bool native = isNativeOutput(output);
  std::string name = native ? symbolPrefix(options.name, output) : "";
  Context context;
  BatchedModel model = inFile(
      path, [&] { return importBatches(context, path, options, native && options.optimize); });
  std::optional<PrecisionReport> report;
  if (options.precision != Precision::F32)
    report = lowerPrecision(model, options);
  for (const std::string &warning : model.warnings)
    llvm::errs() << "tcc: warning: " << warning << "\n";
  if (!native)
    saveModule(*model.module, output);
  else
    buildModel(std::move(model), targets, {name, output, options.optimize, options.profile},
               options);
  if (report && options.calibration)
    options.calibration->report(*report);
}

ModelSummary summarizeModel(const std::string &path, const CompileOptions &options) {
  Context context;
  return describeModel(context, path, options);
}

} // namespace tcc
