#include "compiler/backend/Backend.h"
#include "compiler/driver/Driver.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/Terminal.h"

#include <filesystem>

namespace tcc {
namespace {

/// NAME=MODEL, unless a file has that very name.
EntrySource parseSource(const std::string &operand) {
  size_t sign = operand.find('=');
  std::error_code unreadable;
  if (sign == std::string::npos || operand.find('/') < sign ||
      std::filesystem::exists(operand, unreadable))
    return {operand};
  return {operand.substr(sign + 1), operand.substr(0, sign)};
}

void compile(const Arguments &arguments) {
  std::vector<EntrySource> sources;
  std::vector<std::string> names;
  for (const std::string &operand : arguments.operands())
    names.push_back(sources.emplace_back(parseSource(operand)).name);
  asUsage([&] { checkEntryNames(names); });
  const std::string &model = sources.front().path;
  std::string output = arguments.required("--output");
  if (!isNativeOutput(output) && !output.ends_with(".mlir") && !output.ends_with(".mlirbc") &&
      !output.ends_with(".onnx"))
    throw UsageError("the output " + quote(output) +
                     " must end in .so, .o, .a, .dll, .obj, .lib, .wasm, .onnx, .mlir, .mlirbc, "
                     ".ll or .s, which picks its format");
  CompileOptions options = readCompileOptions(arguments);
  options.source.train = arguments.has("--train");
  options.training.batch = arguments.integer("--batch-size", options.training.batch, 1, 1 << 20);
  options.training.frozen = arguments.values("--freeze");
  for (const char *option : {"--batch-size", "--freeze"})
    if (arguments.has(option) && !options.source.train)
      throw UsageError(std::string(option) + " needs --train");
  if (options.tuning.search && options.tuning.file.empty())
    options.tuning.file = std::filesystem::path(output).replace_extension(".tuning.json");
  // Opening leaves no trace, and reports a bad path before the long work.
  (void)OutputFile(output);
  StatusLine status("Compiling " + model);
  if (arguments.has("--batch-size"))
    freeBatch(model, options);
  compileModel(sources, output, options);
}

} // namespace

Command compileCommand() {
  return {
      .name = "compile",
      .synopsis = "[NAME=]MODEL... -o OUT",
      .summary = "Compile a model to a native library",
      .details = "MODEL is a .pt2, TorchScript, ONNX or tcc dialect file. OUT ends in .so, .o or\n"
                 ".a, and gets a C header beside it; or in .onnx, .mlir, .mlirbc, .ll or .s.\n"
                 "For Windows it ends in .dll, .obj or .lib, and for WebAssembly in .wasm.\n"
                 "Several models become entry points of one library, each under its NAME.",
      .operands = {"MODEL"},
      .takesMoreOperands = true,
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
