#include "tools/tcc/Calibration.h"

#include "compiler/calibration/CalibrationData.h"
#include "runtime/datasets/SampleStream.h"
#include "runtime/image/ImageFolder.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"
#include "tools/tcc/SampleOptions.h"
#include "tools/tcc/Terminal.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <cstdio>

namespace tcc {
namespace {

constexpr size_t listedLayers = 5;

/// Several layers have one name if they come from one attention or transposed convolution.
std::string listNames(std::vector<std::string> names) {
  llvm::StringSet<> seen;
  std::erase_if(names, [&](const std::string &name) { return !seen.insert(name).second; });
  std::string text =
      llvm::join(llvm::map_range(llvm::ArrayRef(names).take_front(listedLayers), printable), ", ");
  if (names.size() > listedLayers)
    text += " and " + std::to_string(names.size() - listedLayers) + " more";
  return text;
}

std::string formatReport(const PrecisionReport &report, const std::string &precision) {
  std::string text = std::to_string(report.lowered.size()) + " of " +
                     countedNoun(report.layers, "layer") + " in " + precision + ".\n";
  for (const auto &[reason, names] : report.kept)
    text += "Kept in f32 " + reason + ": " + listNames(names) + "\n";

  text += "Error against f32 on " + countedNoun(report.samples, "calibration sample") + ":\n";
  for (const OutputError &output : report.outputs) {
    char largest[32];
    std::snprintf(largest, sizeof largest, "%.3g", output.largest);
    text += "  " + printable(output.name) + ": " + percent(output.relative) +
            " RMS, largest difference " + largest;
    if (output.sameClass)
      text += ", same top class for " + std::to_string(*output.sameClass) + " of " +
              std::to_string(report.samples);
    text += "\n";
  }

  std::vector<std::vector<std::string>> rows;
  llvm::StringSet<> seen;
  for (const auto &[name, error] : report.lowered)
    if (rows.size() < listedLayers && seen.insert(name).second)
      rows.push_back({printable(name), percent(error)});
  if (!rows.empty())
    text += "Layers that add most error, which --keep-float leaves in f32:\n" +
            formatTable(rows, "lr", "  ");
  return text;
}

/// The files and folders of `--calibration`, read as `predict` reads its inputs.
class CalibrationFiles : public CalibrationData {
public:
  explicit CalibrationFiles(const Arguments &arguments) : arguments(arguments) {}

  void forEachBatch(Model &model,
                    const std::function<void(const CalibrationBatch &)> &visit) override {
    // Listed once, so that every pass reads the same.
    if (files.empty())
      for (const std::string &path : arguments.values("--calibration"))
        llvm::append_range(files, listSampleFiles(path));
    const SampleFormat format = readSampleFormat(arguments, model);
    SampleStream stream(format, 1, [&](const Batch &batch, std::span<const SampleOrigin> origins) {
      visit({format.layout.callInputs(batch), std::ssize(origins), origins.front().path});
    });
    for (const std::string &path : files)
      stream.addFile(path);
    stream.flush();
  }

  void report(const PrecisionReport &report) override {
    // Showing nothing erases what the command has to say meanwhile.
    StatusLine("").clear();
    std::fputs(formatReport(report, arguments.value("--precision")).c_str(), stderr);
  }

private:
  const Arguments &arguments;
  std::vector<std::string> files;
};

} // namespace

void readPrecisionOptions(const Arguments &arguments, CompileOptions &options) {
  std::string precision = arguments.value("--precision", "f32");
  if (arguments.has("--calibration"))
    options.calibration = std::make_shared<CalibrationFiles>(arguments);
  if (arguments.has("--weight-type")) {
    constexpr std::array types = {WeightType::F16, WeightType::BF16, WeightType::Int8,
                                  WeightType::Int4};
    options.passes.weights =
        types[arguments.choice("--weight-type", {"f16", "bf16", "int8", "int4"})];
    options.passes.keepFloat = arguments.values("--keep-float");
    if (precision != "f32")
      throw UsageError("--weight-type does not go with --precision; choose one");
    return;
  }
  if (precision == "f32") {
    for (const char *option : {"--calibration", "--keep-float"})
      if (arguments.has(option))
        throw UsageError(std::string(option) + " needs --precision int8 or bf16, or --weight-type");
    return;
  }
  if (precision != "bf16" && precision != "int8")
    throw UsageError("--precision must be f32, bf16 or int8, not " + quote(precision));
  if (arguments.has("--train"))
    throw UsageError("--train needs --precision f32; lower the precision of the trained model");
  if (precision == "int8" && !arguments.has("--calibration"))
    throw UsageError("--precision int8 needs --calibration, with typical samples: arrays, images "
                     "or a folder of images");
  options.precision.type = precision == "int8" ? Precision::Int8 : Precision::BF16;
  options.precision.keepFloat = arguments.values("--keep-float");
}

} // namespace tcc
