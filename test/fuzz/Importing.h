#pragma once

#include "compiler/import/Importers.h"
#include "dialect/Dialect.h"
#include "test/fuzz/Exercise.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

namespace tcc::fuzz {

/// Making a context takes far longer than most imports, but one keeps all that it has seen.
inline mlir::MLIRContext *recentContext() {
  constexpr int runsPerContext = 200;
  static std::optional<mlir::MLIRContext> context;
  static int64_t runs = 0;
  if (runs++ % runsPerContext == 0)
    context.emplace(mlir::MLIRContext::Threading::DISABLED)
        .loadDialect<TccDialect, mlir::func::FuncDialect>();
  return &*context;
}

/// Runs an importer, which must give a valid module or an Error.
inline void importWith(llvm::function_ref<void(GraphBuilder &)> importer,
                       const ImportOptions &options = {}, int64_t batch = 1) {
  mlir::OpBuilder builder(recentContext());
  GraphBuilder g(builder, options, {batch});
  attempt([&] {
    importer(g);
    require(mlir::succeeded(mlir::verify(*g.finish().module)));
  });
}

} // namespace tcc::fuzz
