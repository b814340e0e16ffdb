#include "runtime/datasets/InputTensors.h"
#include "runtime/io/Saver.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ModelOptions.h"

namespace tcc {
namespace {

void run(const Arguments &arguments) {
  const std::string &path = arguments.operands()[0];
  std::string output = arguments.required("--output");
  Saver saver = asUsage([&] { return Saver(output); });
  // Opening leaves no trace, and reports a bad path before the long work.
  (void)OutputFile(output);

  Model model = openModel(arguments).model;
  if (saver.format() == FileFormat::Npy && model.outputs().size() != 1)
    throw FileError(output, "a .npy holds one array, but the model has " +
                                countedNoun(model.outputs().size(), "output") +
                                "; write a .npz or a .safetensors");
  std::vector<Tensor> inputs = readInputs(model, path, std::span(arguments.operands()).subspan(1));
  std::vector<Tensor> outputs = inFile(path, [&] { return model.run(inputs); });
  for (size_t i = 0; i < outputs.size(); ++i)
    saver.push("output" + std::to_string(i), outputs[i]);
  saver.save();
}

} // namespace

Command runCommand() {
  return {
      .name = "run",
      .synopsis = "MODEL INPUT... -o OUT",
      .summary = "Run a model on arrays and save its raw outputs",
      .details =
          "MODEL is a compiled library or a model file. INPUT is one .npy per input, or one\n"
          "file of named tensors. OUT is a .npy for one output, or a .npz, .safetensors or\n"
          ".pt with the names output0, output1, ...",
      .operands = {"MODEL"},
      .takesMoreOperands = true,
      .groups = {{"Options",
                  {{"--output", "OUT", "the file to write", "-o"}, entryOption(), threadsOption()}},
                 runningOptions(),
                 importOptions(),
                 codeOptions()},
      .run = run};
}

} // namespace tcc
