#include "runtime/datasets/SampleStream.h"
#include "runtime/image/ImageFolder.h"
#include "runtime/labels/ClassNames.h"
#include "runtime/support/JsonWriter.h"
#include "runtime/training/Predictor.h"
#include "runtime/training/Probabilities.h"
#include "tools/tcc/HintOptions.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/SampleOptions.h"
#include "tools/tcc/Terminal.h"

#include <algorithm>
#include <unistd.h>

namespace tcc {
namespace {

/// Prints each sample as soon as it is known.
class Report {
public:
  explicit Report(const Arguments &arguments)
      : top(arguments.integer("--top", 5, 1, INT32_MAX)), firstClass(arguments.has("--one-based")),
        asJson(arguments.has("--json")) {}

  void add(const SampleOrigin &origin, std::span<const double> scores) {
    status.clear();
    print(asJson ? (samples ? ",\n " : "[") + toJson(origin, scores) : toText(origin, scores));
    ++samples;
    if (!isatty(STDOUT_FILENO))
      status.show(countedNoun(samples, "sample"));
  }

  void addFailure(const Error &error) {
    status.clear();
    printError(error.what());
    ++failures;
  }

  void finish() {
    status.clear();
    if (asJson)
      print(samples ? "]\n" : "[]\n");
  }

  std::vector<std::string> names;
  int64_t samples = 0;
  int64_t failures = 0;

private:
  std::string toJson(const SampleOrigin &origin, std::span<const double> scores) const {
    std::vector<double> probabilities = probabilitiesOf(scores);
    JsonWriter json;
    json.object([&] {
      json.key("input").value(origin.path);
      if (origin.index)
        json.key("index").value(*origin.index);
      json.key("top").array([&] {
        for (int64_t i : topClasses(scores, top))
          json.object([&] {
            json.key("class").value(i + firstClass);
            if (!names.empty())
              json.key("name").value(names[i]);
            json.key("probability").value(static_cast<float>(probabilities[i]));
            json.key("score").value(static_cast<float>(scores[i]));
          });
      });
    });
    return json.take();
  }

  std::string toText(const SampleOrigin &origin, std::span<const double> scores) const {
    std::vector<double> probabilities = probabilitiesOf(scores);
    std::vector<std::vector<std::string>> rows;
    for (int64_t i : topClasses(scores, top))
      rows.push_back({fixed(100 * probabilities[i], 1) + "%",
                      "class " + std::to_string(i + firstClass),
                      names.empty() ? "" : printable(names[i])});
    std::string row = origin.index ? "[" + std::to_string(*origin.index) + "]" : "";
    return printable(origin.path) + row + (top == 1 ? ":" : "\n") + formatTable(rows, "rll", "  ");
  }

  int64_t top;
  int64_t firstClass;
  bool asJson;
  StatusLine status;
};

int64_t countClasses(const SampleLayout &layout) {
  if (layout.hasOpenResult())
    throw Error("the size of the model's first output depends on its run-time extents, so it is "
                "not one score per class; 'tcc run' saves raw outputs");
  const Extents result = layout.resultShape();
  int64_t classes = elementCount(result);
  if (classes == 0 || std::ranges::count_if(result, [](int64_t e) { return e != 1; }) > 1)
    throw Error("the model's first output is " + formatShape(result) +
                " per sample, not one score per class; 'tcc run' saves raw outputs");
  return classes;
}

void predict(const Arguments &given) {
  // Mistakes in these options should not wait for the model.
  readPreprocessing(given, {1, 1}, 3);
  Arguments arguments = given;
  std::vector<std::string> names = takeHints(arguments);
  const std::string &path = arguments.operands()[0];
  Report report(arguments);
  std::vector<std::string> files;
  for (const std::string &input : std::span(arguments.operands()).subspan(1))
    std::ranges::move(listSampleFiles(input), std::back_inserter(files));

  Model model = openModel(arguments, {.evaluate = true}).model;
  const SampleFormat format = readSampleFormat(arguments, model);
  const Predictor predictor = Predictor::of(model, format.layout);
  auto reportBatch = [&](const Batch &batch, std::span<const SampleOrigin> origins) {
    const Tensor scores = inFile(origins.front().path, [&] { return predictor.run(batch)[0]; });
    for (int64_t row = 0; row < std::ssize(origins); ++row)
      report.add(origins[row], doublesOf(rowsOf(scores, row, 1)));
  };
  SampleStream stream(format, readBatchSize(arguments), reportBatch);
  int64_t classes = inFile(path, [&] { return countClasses(format.layout); });
  if (arguments.has("--classes"))
    report.names = readClassNames(InputFile::open(arguments.value("--classes")), classes);
  else if (!names.empty())
    (report.names = std::move(names)).resize(classes);

  // One bad file among thousands should not cost the results of the others.
  auto attempt = [&](const auto &step) {
    try {
      step();
    } catch (const FileError &error) {
      if (ferror(stdout))
        throw;
      report.addFailure(error);
    }
  };
  for (const std::string &file : files)
    attempt([&] { stream.addFile(file); });
  attempt([&] { stream.flush(); });
  report.finish();
  if (report.failures)
    throw Error(countedNoun(report.failures, "input") + " of " + std::to_string(files.size()) +
                " failed");
}

} // namespace

Command predictCommand() {
  return {.name = "predict",
          .synopsis = "MODEL INPUT...",
          .summary = "Print the most likely classes of images or arrays",
          .details =
              "MODEL is a compiled library or a model file. INPUT is a JPEG or PNG image, a\n"
              "folder of them, or a tensor file with samples along its first axis.",
          .operands = {"MODEL", "INPUT"},
          .takesMoreOperands = true,
          .groups = {{"Options",
                      {{"--classes", "FILE", "class names, one per line or as JSON"},
                       {"--top", "K", "how many classes to show (default: 5)"},
                       oneBasedOption(),
                       {"--json", "", "print JSON"},
                       batchSizeOption(),
                       threadsOption()}},
                     imageOptions(),
                     runningOptions(),
                     importOptions(),
                     codeOptions()},
          .run = predict};
}

} // namespace tcc
