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
  options.source.train = arguments.has("--train");
  options.training.batch = arguments.integer("--batch-size", options.training.batch, 1, 1 << 20);
  options.training.frozen = arguments.values("--freeze");
  for (const char *option : {"--batch-size", "--freeze"})
    if (arguments.has(option) && !options.source.train)
      throw UsageError(std::string(option) + " needs --train");
  // Opening leaves no trace, and reports a bad path before the long work.
  (void)OutputFile(output);
  StatusLine status("Compiling " + model);
  if (arguments.has("--batch-size"))
    freeBatch(model, options);
  compileModel(model, output, options);
}

} // namespace

Command compileCommand() {
  return {
      .name = "compile",
      .synopsis = "MODEL -o OUT",
      .summary = "Compile a model to a native library",
      .details = "MODEL is a .pt2, TorchScript, ONNX or tcc dialect file. OUT ends in .so, .o or\n"
                 ".a, and gets a C header beside it; or in .mlir, .mlirbc, .ll or .s.",
      .operands = {"MODEL"},
      .groups =
          {{"Options", {{"--output", "OUT", "the file to write", "-o"}}},
           {"Training",
            {{"--train", "", "also compile the backward pass"},
             {"--batch-size", "N",
              "the most samples in a training step (default: the model's fixed batch, or else 32)"},
             {"--freeze", "GLOB", "give these parameters or layers no gradient", "",
              /*repeatable=*/true}}},
           importOptions(),
           codeOptions()},
      .run = compile};
}

} // namespace tcc
