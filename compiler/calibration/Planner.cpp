#include "compiler/calibration/Planner.h"

#include "compiler/calibration/Measurements.h"
#include "dialect/Anchors.h"

using namespace mlir;

namespace tcc {
namespace {

/// A layer whose result has a larger relative error stays in f32. Most have a tenth of this.
constexpr double damagingError = 0.1;

class Planner {
public:
  Planner(const ModelGraphs &model, const PrecisionOptions &options, CalibrationData *data,
          HostCompiler compile)
      : layers(findLayers(model.firstFunction().front())) {
    checkPatterns(layers, options);
    report.layers = std::ssize(layers);
    for (const WeightedLayer &layer : layers) {
      plan[layer.key] = nullptr;
      if (std::string reason = reasonToKeepFloat(layer, options); !reason.empty())
        keepFloat(layer, reason);
    }
    forgetKeptLayers();
    if (!data)
      return;

    Measurements measurements(model, *data, std::move(compile));
    if (options.type == Precision::Int8)
      chooseQuantizations(measurements, options.smallPairs);
    else
      measurements.inputsOf({});
    keepDamagedLayers(measurements);
    report.outputs = measurements.outputErrors(plan);
    report.samples = measurements.samples();
  }

  PrecisionPlan plan;
  PrecisionReport report;

private:
  void keepFloat(const WeightedLayer &layer, const std::string &reason) {
    plan.erase(layer.key);
    report.kept[reason].push_back(layer.name);
  }

  void forgetKeptLayers() {
    std::erase_if(layers, [&](const WeightedLayer &layer) { return !plan.contains(layer.key); });
  }

  void chooseQuantizations(Measurements &measurements, bool smallPairs) {
    llvm::MapVector<std::pair<Value, int64_t>, std::vector<WeightedLayer>> readersOf;
    for (const WeightedLayer &layer : layers)
      readersOf[{layer.input(), channelDimsOf(layer.product).input}].push_back(layer);
    auto firstReaders = llvm::map_to_vector(readersOf, [](auto &x) { return x.second.front(); });

    for (auto [entry, statistics] : llvm::zip(readersOf, measurements.inputsOf(firstReaders))) {
      std::optional<InputQuantization> quantization = chooseQuantization(entry.second, statistics);
      if (quantization)
        quantization->smallPairs = smallPairs;
      auto shared = quantization ? std::make_shared<InputQuantization>(*quantization) : nullptr;
      for (const WeightedLayer &layer : entry.second) {
        if (!shared)
          keepFloat(layer, "as their input was always zero");
        else if (!suitsZeroPoint(layer.product, shared->zeroPoint))
          keepFloat(layer, "for speed");
        else
          plan[layer.key] = shared;
      }
    }
    forgetKeptLayers();
  }

  void keepDamagedLayers(Measurements &measurements) {
    for (auto [layer, error] : llvm::zip(layers, measurements.errorsOf(layers, plan))) {
      if (error <= damagingError)
        report.lowered.emplace_back(layer.name, error);
      else
        keepFloat(layer, "for accuracy");
    }
    llvm::sort(report.lowered, [](auto &a, auto &b) {
      return std::tie(b.second, a.first) < std::tie(a.second, b.first);
    });
  }

  /// Those that are still to be lowered.
  std::vector<WeightedLayer> layers;
};

} // namespace

std::pair<PrecisionPlan, PrecisionReport> planPrecision(const ModelGraphs &model,
                                                        const PrecisionOptions &options,
                                                        CalibrationData *data,
                                                        HostCompiler compile) {
  Planner planner(model, options, data, std::move(compile));
  return {std::move(planner.plan), std::move(planner.report)};
}

} // namespace tcc
