#include "tools/tcc/ExportMode.h"

#include "compiler/import/Import.h"
#include "runtime/support/Error.h"

namespace tcc {

bool isExportedForTraining(const std::string &model, const CompileOptions &given) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  CompileOptions options = given;
  options.train = true;
  try {
    return importStep(context, model, options, /*batch=*/2, /*isBatched=*/false)
        .step.hasTrainingMode;
  } catch (const Error &) {
    return false;
  }
}

} // namespace tcc
