// Imports the input as an ONNX model, which must give a valid module or an Error.

#include "compiler/import/Importers.h"
#include "dialect/Dialect.h"
#include "test/fuzz/Exercise.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"

using namespace tcc;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  // Nothing can be beside this path, so external data is never found.
  const InputFile file("/dev/null/input", Bytes::copyOf({data, size}));
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<TccDialect, mlir::func::FuncDialect>();
  mlir::OpBuilder builder(&context);
  const CompileOptions options;
  GraphBuilder g(builder, options, 1);
  fuzz::attempt([&] {
    importOnnx(file, g);
    fuzz::require(mlir::succeeded(mlir::verify(*g.finish().module)));
  });
  return 0;
}
