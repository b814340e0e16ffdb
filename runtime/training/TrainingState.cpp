#include "runtime/training/TrainingState.h"

#include "runtime/io/Saver.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/JsonWriter.h"

#include <filesystem>

namespace tcc {
namespace {

/// A u8 tensor of JSON, with all that is no tensor.
constexpr const char *headerName = "tcc_training";
/// Version 1 lacks the best epoch.
constexpr int64_t formatVersion = 2;

Json readHeader(const TensorFile &file) {
  const Tensor text = file.at(headerName).load().contiguous();
  Json header = Json::parse({text.data(), size_t(text.byteSize())});
  if (const int64_t version = header["version"].asInt(); version < 1 || version > formatVersion)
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

TrainingState::Options TrainingState::savedOptions() const {
  return inFile(path, [&] {
    const Json header = readHeader(open());
    Options options;
    for (const auto &[name, values] : header["options"].asObject()) {
      options.push_back({name, {}});
      for (const Json &value : values.asArray())
        options.back().second.push_back(value.asString());
    }
    return options;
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
    if (header["version"].asInt() > 1)
      std::tie(progress.bestScore, progress.bestEpoch) =
          std::pair(header["best_score"].asNumber(), header["best_epoch"].asInt());
    optimizer.load(file.select("optimizer"));
    module.weights->load(file, "model", /*allowPartial=*/false);
    return progress;
  });
}

void TrainingState::save(const Module &module, const Optimizer &optimizer, const Progress &progress,
                         const Options &options) const {
  JsonWriter json;
  json.object([&] {
    json.key("version").value(formatVersion);
    forEachCount(progress, [&](const char *name, int64_t count) { json.key(name).value(count); });
    json.key("loss_sum").value(progress.scores.lossSum);
    json.key("best_score").value(progress.bestScore);
    json.key("best_epoch").value(progress.bestEpoch);
    json.key("options").object([&] {
      for (const auto &[name, values] : options)
        json.key(name).values(values);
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

} // namespace tcc
