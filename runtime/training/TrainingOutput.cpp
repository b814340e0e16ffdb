#include "runtime/training/TrainingOutput.h"

#include "runtime/io/ModelRewriting.h"
#include "runtime/io/Saver.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"
#include "runtime/support/UsageError.h"

#include <algorithm>
#include <filesystem>

namespace tcc {

TrainingOutput::TrainingOutput(std::string output, const std::string &model)
    : path(std::move(output)) {
  const std::string extension = std::filesystem::path(path).extension();
  const FileFormat format = detectFormat(InputFile::open(model));
  auto isOneOf = [&](std::initializer_list<std::string_view> list) {
    return std::ranges::count(list, extension) > 0;
  };
  FileFormat needed = FileFormat::Unknown;
  if (extension == ".pt2")
    needed = FileFormat::Pt2;
  else if (extension == ".onnx")
    needed = FileFormat::Onnx;
  else if (isOneOf({".ts", ".torchscript", ".jit"}) ||
           (extension == ".pt" && format == FileFormat::TorchScript))
    needed = FileFormat::TorchScript;
  else if (!isOneOf({".pth", ".pt", ".tar", ".bin", ".ckpt", ".safetensors", ".ftz", ".npz"}))
    throw UsageError("the output " + quote(path) +
                     " must end in .pth, .safetensors, .ftz or .npz for a checkpoint, or in .pt2, "
                     ".pt or .onnx for the model file with its new weights");
  else
    (void)Saver(path);

  if (needed != FileFormat::Unknown && needed != format)
    throw UsageError("a " + extension + " output is a copy of a model file of that kind, and " +
                     quote(model) + " is none; name one with --original, or write a checkpoint");
  if (needed == format)
    original = model;
  (void)OutputFile(path);
}

void TrainingOutput::write(const ModuleWeights &weights, const std::string &hints) const {
  if (original.empty())
    weights.save(path);
  else
    rewriteModel(InputFile::open(original), {weights.stateDict(), hints}, path);
}

} // namespace tcc
