#include "compiler/backend/Backend.h"
#include "compiler/driver/Driver.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/Terminal.h"

namespace tcc {
namespace {

void compile(const Arguments &arguments) {
  const std::string &model = arguments.operands()[0];
  std::string output = arguments.required("--output");
  if (!isNativeOutput(output) && !output.ends_with(".mlir") && !output.ends_with(".mlirbc"))
    throw UsageError("the output " + quote(output) +
                     " must end in .so, .o, .a, .mlir, .mlirbc, .ll or .s, which picks its format");
  CompileOptions options = readCompileOptions(arguments);
  // Opening leaves no trace, and reports a bad path before the long work.
  (void)OutputFile(output);
  StatusLine status("Compiling " + model);
  compileModel(model, output, options);
}

} // namespace

Command compileCommand() {
  return {.name = "compile",
          .synopsis = "MODEL -o OUT",
          .summary = "Compile a model to a native library",
          .details =
              "MODEL is a .pt2, TorchScript, ONNX or tcc dialect file. OUT ends in .so, .o or\n"
              ".a, and gets a C header beside it; or in .mlir, .mlirbc, .ll or .s.",
          .operands = {"MODEL"},
          .groups = {{"Options", {{"--output", "OUT", "the file to write", "-o"}}},
                     importOptions(),
                     codeOptions()},
          .run = compile};
}

} // namespace tcc
