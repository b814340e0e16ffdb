#include "runtime/datasets/DatasetFiles.h"
#include "runtime/support/JsonWriter.h"
#include "runtime/support/TemporaryFolder.h"
#include "runtime/training/TrainingOutput.h"
#include "runtime/training/TrainingState.h"
#include "tools/tcc/HintOptions.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/Interrupts.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/NewHead.h"
#include "tools/tcc/SampleOptions.h"
#include "tools/tcc/Terminal.h"
#include "tools/tcc/TrainingModel.h"
#include "tools/tcc/TrainingOptions.h"

#include <chrono>
#include <filesystem>

namespace tcc {
namespace {

/// The options that --resume takes from the earlier run, unless they are given again.
std::vector<Option> resumedOptions() {
  std::vector<Option> options = labelOptions();
  for (const OptionGroup &group : {recipeOptions(), validationOptions(), imageOptions()})
    options.insert(options.end(), group.options.begin(), group.options.end());
  return options;
}

void restoreOptions(Arguments &arguments, const TrainingState::Options &saved) {
  for (const Option &option : resumedOptions())
    for (const auto &[name, values] : saved)
      if (name == option.name && !arguments.has(name))
        for (const std::string &value : values)
          arguments.add(option, value);
}

TrainingState::Options optionsToSave(const Arguments &arguments) {
  TrainingState::Options options;
  for (const Option &option : resumedOptions())
    if (arguments.has(option.name))
      options.emplace_back(option.name, arguments.values(option.name));
  return options;
}

int64_t batchSizeFor(const Module &module, const Recipe &recipe, const Arguments &arguments) {
  const auto asked = arguments.has("--batch-size") ? std::optional(recipe.batchSize) : std::nullopt;
  const int64_t size = inFile(arguments.operands()[0], [&] {
    return chooseBatchSize(module, asked, *recipe.labels.wording);
  });
  if (const int64_t most = trainingCallSize(module);
      size > most && module.signature.info.has_training_mode)
    printWarning("the model takes " + countedNoun(most, "sample") +
                 " at a time, so any batch norm sees no more of a batch than that");
  return size;
}

/// Prints a line for each epoch.
class Log {
public:
  Log(bool asJson, int64_t epochs) : asJson(asJson), epochs(epochs) {}
  Log(const Log &) = delete;
  Log &operator=(const Log &) = delete;
  ~Log() {
    if (asJson)
      std::fputs(started ? "]\n" : "[]\n", stdout);
  }

  void add(int64_t epoch, const Scores &training, const std::optional<Scores> &validation) {
    const Clock::time_point now = Clock::now();
    const double seconds = std::chrono::duration<double>(now - std::exchange(last, now)).count();
    if (!asJson)
      return print("epoch " + std::to_string(epoch) + "/" + std::to_string(epochs) +
                   describe("", training) +
                   (validation ? describe("validation ", *validation) : "") + "  " +
                   fixed(seconds, 1) + " s\n");
    JsonWriter json;
    auto addScores = [&](const std::string &prefix, const Scores &scores) {
      json.key(prefix + "loss").value(scores.loss());
      if (scores.top1.count)
        json.key(prefix + "accuracy").value(scores.top1.accuracy());
    };
    json.object([&] {
      json.key("epoch").value(epoch);
      addScores("", training);
      if (validation)
        addScores("validation_", *validation);
      json.key("seconds").value(seconds);
    });
    print((std::exchange(started, true) ? ",\n " : "[") + json.take());
  }

private:
  using Clock = std::chrono::steady_clock;

  static std::string describe(const std::string &prefix, const Scores &scores) {
    return "  " + prefix + "loss " + fixed(scores.loss(), 4) +
           (scores.top1.count ? "  " + prefix + "accuracy " + percent(scores.top1.accuracy()) : "");
  }

  bool asJson;
  int64_t epochs;
  bool started = false;
  Clock::time_point last = Clock::now();
};

/// Shows the progress of training, and saves it after each epoch.
class Console : public TrainingHost {
public:
  Console(int64_t epochs, std::function<void(const Progress &)> save)
      : epochs(epochs), save(std::move(save)) {}

  void startLog(bool asJson) { log.emplace(asJson, epochs); }

  void warn(const std::string &message) override { printWarning(message); }
  bool wantsStop() override { return wasInterrupted(); }

  void finishedStep(const Progress &progress) override {
    if (!trainingBar)
      trainingBar.emplace("epoch " + std::to_string(progress.epochs + 1) + "/" +
                              std::to_string(epochs),
                          progress.samples);
    trainingBar->show(progress.position, "loss " + fixed(progress.scores.loss(), 4));
  }

  void validated(int64_t done, int64_t total) override {
    trainingBar.reset();
    if (!validationBar)
      validationBar.emplace("Validating", total);
    validationBar->show(done);
  }

  void finishedEpoch(const Progress &progress, const Scores &training,
                     const std::optional<Scores> &validation) override {
    trainingBar.reset();
    validationBar.reset();
    save(progress);
    if (log)
      log->add(progress.epochs, training, validation);
  }

private:
  int64_t epochs;
  std::function<void(const Progress &)> save;
  std::optional<Log> log;
  std::optional<ProgressBar> trainingBar, validationBar;
};

void train(const Arguments &given) {
  Arguments arguments = given;
  const std::string &input = arguments.operands()[1], path = arguments.required("--output");
  const TrainingState state(path);
  if (arguments.has("--resume"))
    restoreOptions(arguments, state.savedOptions());
  std::vector<std::string> knownClasses = takeHints(arguments);
  const Optimizer::Options optimizerOptions = readOptimizer(arguments);
  Recipe recipe = readRecipe(arguments);
  const Augmentation augmentation = readAugmentation(arguments);
  readPreprocessing(arguments, {1, 1}, 3);
  std::string model = arguments.operands()[0];
  TrainingOutput output(path, arguments.value("--original", model));
  checkDataExists({input, arguments.value("--labels"), arguments.value("--classes"),
                   arguments.value("--validation"), arguments.value("--validation-labels")});
  std::optional<TemporaryFolder> folder;
  if (arguments.has("--new-head")) {
    model = folder.emplace().pathOf(std::filesystem::path(model).filename().string());
    writeWithNewHead(arguments, recipe.seed, model);
    output = {path, model};
    knownClasses.clear();
  }

  const std::shared_ptr<Module> module = openModule(arguments, model, recipe.batchSize);
  SampleFormat format = readSampleFormat(arguments, *module);
  format.augmentation = augmentation;
  recipe.batchSize = batchSizeFor(*module, recipe, arguments);
  DatasetFiles files(format, arguments.value("--classes"), printWarning);
  if (files.classNames.empty())
    files.classNames = knownClasses;
  const Dataset data = files.open(input, arguments.value("--labels"));
  std::optional<Dataset> validation;
  if (arguments.has("--validation"))
    validation =
        files.open(arguments.value("--validation"), arguments.value("--validation-labels"));

  Optimizer optimizer(module, optimizerOptions);
  auto writeOutput = [&](const Progress &progress) {
    const bool isBest = progress.bestEpoch == progress.epochs && progress.position == 0;
    if (!arguments.has("--keep-best") || progress.bestEpoch == 0 || isBest)
      output.write(*module->weights, hintsFrom(arguments, files.classNames).asJson());
  };
  auto save = [&](const Progress &progress) {
    state.save(*module, optimizer, progress, optionsToSave(arguments));
    writeOutput(progress);
  };
  Console console(recipe.epochs, save);
  Trainer trainer(*module, optimizer, data, validation ? &*validation : nullptr, recipe, console);
  if (arguments.has("--resume"))
    trainer.resumeFrom(state.restore(*module, optimizer));

  deferInterrupts();
  console.startLog(arguments.has("--json"));
  if (const int64_t finished = trainer.progress().epochs; finished >= recipe.epochs) {
    writeOutput(trainer.progress());
    printWarning("the earlier run finished " + countedNoun(finished, "epoch") +
                 "; raise --epochs to train further");
  } else if (!trainer.run()) {
    save(trainer.progress());
    throw Error("interrupted in epoch " + std::to_string(trainer.progress().epochs + 1) + "; " +
                quote(path) + " has the weights so far, and --resume continues from there");
  }
}

} // namespace

Command trainCommand() {
  return {
      .name = "train",
      .synopsis = "MODEL INPUT --labels Y -o OUT",
      .summary = "Train or fine-tune a model",
      .details = "MODEL is a model file, or a library compiled with --train. INPUT and Y are as\n"
                 "for 'tcc evaluate'. OUT is written after each epoch and on Ctrl-C. It is a\n"
                 "checkpoint (.pth, .safetensors, .ftz, .npz), or MODEL with the new weights\n"
                 "(.pt2, .onnx, or .pt for TorchScript).",
      .operands = {"MODEL", "INPUT"},
      .groups = {{"Options",
                  {{"--output", "OUT", "the file to write", "-o"},
                   {"--original", "FILE", "the model file that OUT is a copy of (default: MODEL)"},
                   {"--resume", "", "continue the run that wrote OUT, with its options"},
                   {"--json", "", "print JSON"},
                   threadsOption()}},
                 {"Labels", labelOptions()},
                 recipeOptions(),
                 validationOptions(),
                 imageOptions(),
                 importOptions(),
                 codeOptions()},
      .run = train};
}

} // namespace tcc
