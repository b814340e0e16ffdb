#include "runtime/datasets/DatasetFiles.h"
#include "runtime/support/JsonWriter.h"
#include "runtime/training/Evaluation.h"
#include "tools/tcc/HintOptions.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/SampleOptions.h"
#include "tools/tcc/Terminal.h"

namespace tcc {
namespace {

Scores measure(const Predictor &predictor, const Dataset &data, const LabelOptions &options,
               int64_t batchSize) {
  Evaluation evaluation({resultShapeOn(predictor, data), data.labels, options});
  ProgressBar progress("Evaluating", data.size());
  evaluation.addAll(predictor, data, predictor.layout.fixedBatch.value_or(batchSize),
                    [&](int64_t done) { progress.show(done); });
  return evaluation.scores;
}

struct Report {
  std::string json() const {
    JsonWriter json;
    json.object([&] {
      json.key("samples").value(samples);
      json.key("loss").value(scores.loss());
      json.key("mae").value(scores.meanAbsoluteError());
      if (scores.byClass.empty())
        return;
      json.key("top1").value(scores.top1.accuracy());
      json.key("top5").value(scores.top5.accuracy());
      json.key("classes").array([&] {
        for (int64_t i = 0; i < std::ssize(scores.byClass); ++i)
          json.object([&] {
            json.key("class").value(i + firstClass);
            if (i < std::ssize(names))
              json.key("name").value(names[i]);
            json.key("samples").value(scores.byClass[i].count);
            json.key("correct").value(scores.byClass[i].correct);
            json.key("accuracy").value(scores.byClass[i].accuracy());
          });
      });
    });
    return json.take() + "\n";
  }

  std::string text() const {
    std::vector<std::vector<std::string>> totals = {{"samples", std::to_string(samples)}};
    if (!scores.byClass.empty()) {
      totals.push_back({"top-1", percent(scores.top1.accuracy())});
      totals.push_back({"top-5", percent(scores.top5.accuracy())});
    }
    totals.push_back({"loss", fixed(scores.loss(), 4)});
    totals.push_back({"mean absolute error", fixed(scores.meanAbsoluteError(), 4)});

    std::vector<std::vector<std::string>> rows = {{"class", "samples", "accuracy"}};
    for (size_t i = 0; i < scores.byClass.size(); ++i)
      if (const Scores::Tally &tally = scores.byClass[i]; tally.count)
        rows.push_back({std::to_string(i + firstClass), std::to_string(tally.count),
                        percent(tally.accuracy()), i < names.size() ? printable(names[i]) : ""});
    return formatTable(totals, "lr") + (rows.size() > 1 ? "\n" + formatTable(rows, "rrrl") : "");
  }

  int64_t samples;
  Scores scores;
  std::vector<std::string> names;
  int64_t firstClass;
};

void evaluate(const Arguments &given) {
  Arguments arguments = given;
  const std::vector<std::string> names = takeHints(arguments);
  const std::string &input = arguments.operands()[1];
  const LabelOptions options = readLabelOptions(arguments);
  const int64_t batchSize = readBatchSize(arguments);
  readPreprocessing(arguments, {1, 1}, 3);
  checkDataExists({input, arguments.value("--labels"), arguments.value("--classes")});

  Model model = openModel(arguments, {.evaluate = true}).model;
  DatasetFiles files(readSampleFormat(arguments, model), arguments.value("--classes"),
                     printWarning);
  if (files.classNames.empty())
    files.classNames = names;
  const Dataset data = files.open(input, arguments.value("--labels"));
  const Report report = {
      data.size(), measure(Predictor::of(model, files.format.layout), data, options, batchSize),
      files.classNames, options.firstClass};
  print(arguments.has("--json") ? report.json() : report.text());
  if (std::isnan(report.scores.lossSum))
    throw Error("the loss is NaN; check the samples and the model's weights for NaN or infinity");
}

} // namespace

Command evaluateCommand() {
  return {
      .name = "evaluate",
      .synopsis = "MODEL INPUT --labels Y",
      .summary = "Measure a model's accuracy and loss on labelled samples",
      .details =
          "MODEL is a compiled library or a model file. INPUT is a tensor file with samples\n"
          "along its first axis, or a folder of images. FILE:NAME picks one tensor. A\n"
          "folder with a folder for each class needs no --labels.",
      .operands = {"MODEL", "INPUT"},
      .groups = {{"Options", {{"--json", "", "print JSON"}, batchSizeOption(), threadsOption()}},
                 {"Labels", labelOptions()},
                 imageOptions(),
                 runningOptions(),
                 importOptions(),
                 codeOptions()},
      .run = evaluate};
}

} // namespace tcc
