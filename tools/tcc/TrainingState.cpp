#include "tools/tcc/TrainingState.h"

#include "runtime/io/ModelRewriting.h"
#include "runtime/io/Saver.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/JsonWriter.h"
#include "runtime/support/OutputFile.h"

#include <algorithm>
#include <filesystem>

namespace tcc {
namespace {

/// A u8 tensor of JSON, with all that is no tensor.
constexpr const char *headerName = "tcc_training";
constexpr int64_t formatVersion = 1;

Json readHeader(const TensorFile &file) {
  const Tensor text = file.at(headerName).load().contiguous();
  Json header = Json::parse({text.data(), size_t(text.byteSize())});
  if (header["version"].asInt() != formatVersion)
    throw Failure(TCC_ERROR_VERSION, "it was saved by a newer version of tcc");
  return header;
}

/// Calls `visit(name, field)` for the whole numbers of `progress`.
void forEachCount(auto &progress, const auto &visit) {
  visit("epochs", progress.epochs);
  visit("position", progress.position);
  visit("samples", progress.samples);
  visit("loss_count", progress.scores.lossCount);
  visit("classified", progress.scores.top1.count);
  visit("correct", progress.scores.top1.correct);
}

} // namespace

TensorFile TrainingState::open() const {
  if (std::error_code ignored; !std::filesystem::exists(path, ignored))
    throw FileError(path, "there is no such file to resume from; give the -o of the earlier run, "
                          "or start anew without --resume");
  return TensorFile::open(path);
}

void TrainingState::restoreOptions(Arguments &arguments, const std::vector<Option> &options) const {
  inFile(path, [&] {
    const Json header = readHeader(open());
    for (const Option &option : options)
      if (const Json *saved = header["options"].find(option.name);
          saved && !arguments.has(option.name))
        for (const Json &value : saved->asArray())
          arguments.add(option, value.asString());
  });
}

Progress TrainingState::restore(Module &module, Optimizer &optimizer) const {
  return inFile(path, [&] {
    const TensorFile file = open();
    const Json header = readHeader(file);
    Progress progress;
    forEachCount(progress, [&](const char *name, int64_t &count) {
      if ((count = header[name].asInt()) < 0)
        throw Error("it is damaged: " + quote(name) + " is negative");
    });
    progress.scores.lossSum = header["loss_sum"].asNumber();
    optimizer.load(file.select("optimizer"));
    module.weights->load(file, "model", /*allowPartial=*/false);
    return progress;
  });
}

void TrainingState::save(const Module &module, const Optimizer &optimizer, const Progress &progress,
                         const Arguments &arguments, const std::vector<Option> &options) const {
  JsonWriter json;
  json.object([&] {
    json.key("version").value(formatVersion);
    forEachCount(progress, [&](const char *name, int64_t count) { json.key(name).value(count); });
    json.key("loss_sum").value(progress.scores.lossSum);
    json.key("options").object([&] {
      for (const Option &option : options)
        if (arguments.has(option.name))
          json.key(option.name).values(arguments.values(option.name));
    });
  });
  const std::string header = json.take();

  Saver saver(path);
  saver.push(headerName, Tensor::copyOf(DType::U8, {std::ssize(header)}, header.data()));
  for (const TensorEntry &entry : module.weights->stateDict())
    saver.push("model." + entry.name, entry.load());
  for (const TensorEntry &entry : optimizer.entries())
    saver.push("optimizer." + entry.name, entry.load());
  saver.save();
}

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

void TrainingOutput::write(const ModuleWeights &weights) const {
  if (original.empty())
    weights.save(path);
  else
    rewriteModel(InputFile::open(original), weights.stateDict(), path);
}

} // namespace tcc
