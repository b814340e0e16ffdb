#include "compiler/calibration/Measurements.h"

#include "compiler/calibration/SampleChecks.h"
#include "compiler/precision/Probes.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <cmath>

using namespace mlir;

namespace tcc {
namespace {

/// A layer's error settles long before a range does, so it is measured on this many calls at most.
constexpr int64_t mostErrorBatches = 64;

std::vector<Tensor> runOn(Model &model, const CalibrationBatch &batch) {
  return inFile(batch.path, [&] { return model.runAfresh(batch.inputs); });
}

/// The same layers, in a copy of their graph.
std::vector<WeightedLayer> findAgain(Block &copy, ArrayRef<WeightedLayer> layers) {
  llvm::StringMap<WeightedLayer> byKey;
  for (const WeightedLayer &layer : findLayers(copy))
    byKey[layer.key] = layer;
  std::vector<WeightedLayer> found;
  for (const WeightedLayer &layer : layers)
    found.push_back(byKey.at(layer.key));
  return found;
}

double relativeError(double errorSquares, double squares) {
  return errorSquares == 0 ? 0 : std::sqrt(errorSquares / squares);
}

/// Sums up the differences of one output over all batches.
class Differences {
public:
  void add(const Tensor &actual, const Tensor &expected, int64_t samples, int64_t batch) {
    std::vector<double> got = valuesOf(actual), wanted = valuesOf(expected);
    const Extents &shape = expected.shape();
    bool hasRows = !shape.empty() && shape[0] == batch && batch >= samples;
    size_t count = hasRows ? wanted.size() / batch * samples : wanted.size();
    for (size_t i = 0; i < count; ++i) {
      // A model may mean to give an infinity, as a masked score.
      if (!std::isfinite(wanted[i]))
        continue;
      errorSquares += (got[i] - wanted[i]) * (got[i] - wanted[i]);
      squares += wanted[i] * wanted[i];
      error.largest = std::max(error.largest, std::abs(got[i] - wanted[i]));
    }
    if (!hasRows || shape.size() != 2 || shape[1] < 2 || !isFloat(expected.dtype()))
      return;
    auto highest = [&](ArrayRef<double> scores, int64_t row) {
      scores = scores.slice(row * shape[1], shape[1]);
      return llvm::max_element(scores) - scores.begin();
    };
    for (int64_t row = 0; row < samples; ++row)
      error.sameClass = error.sameClass.value_or(0) + (highest(got, row) == highest(wanted, row));
  }

  OutputError result(const std::string &name) {
    error.name = name;
    error.relative = relativeError(errorSquares, squares);
    return error;
  }

private:
  OutputError error;
  double errorSquares = 0, squares = 0;
};

} // namespace

Measurements::Measurements(const ModelGraphs &model, CalibrationData &data, HostCompiler compile)
    : probes(model, std::move(compile)), data(data) {}

std::vector<ChannelStatistics> Measurements::inputsOf(ArrayRef<WeightedLayer> layers) {
  reference = probes.build([&](Block &copy) {
    if (!layers.empty())
      probeInputs(copy, findAgain(copy, layers));
  });
  std::vector<ChannelStatistics> all;
  for (const WeightedLayer &layer : layers) {
    std::vector<double> zeros(layer.channels());
    all.push_back({zeros, zeros, zeros, zeros});
  }

  SampleChecks checks(*reference);
  data.forEachBatch(*reference, [&](const CalibrationBatch &batch) {
    checks.add(batch);
    sampleCount += batch.samples;
    ++batchCount;
    std::vector<double> figures = valuesOf(runOn(*reference, batch).back());
    const double *next = figures.data();
    for (auto [layer, seen] : llvm::zip(layers, all)) {
      size_t channels = seen.mean.size();
      if (!std::all_of(next, next + 3 * channels, [](double x) { return std::isfinite(x); }))
        throw FileError(batch.path, "a calibration sample gives layer " + quote(layer.name) +
                                        " a NaN or an infinity; remove the sample, or leave the "
                                        "layer out with --keep-float");
      for (size_t c = 0; c < channels; ++c) {
        seen.lowest[c] = std::min(seen.lowest[c], next[c]);
        seen.highest[c] = std::max(seen.highest[c], next[channels + c]);
        for (auto [mean, row] : {std::pair(&seen.mean[c], 2), {&seen.meanSquare[c], 3}})
          *mean += (next[row * channels + c] - *mean) * batch.samples / sampleCount;
      }
      seen.samples = sampleCount;
      next += 4 * channels;
    }
  });
  checks.finish();
  return all;
}

std::vector<double> Measurements::errorsOf(ArrayRef<WeightedLayer> layers,
                                           const PrecisionPlan &plan) {
  if (layers.empty())
    return {};
  Model probe =
      probes.build([&](Block &copy) { probeErrors(copy, findAgain(copy, layers), plan); });
  std::vector<double> sums(2 * layers.size()), errors;
  int64_t number = 0, spacing = ceilDiv(batchCount, mostErrorBatches);
  data.forEachBatch(probe, [&](const CalibrationBatch &batch) {
    if (number++ % spacing == 0)
      for (auto [sum, figure] : llvm::zip(sums, valuesOf(runOn(probe, batch).back())))
        sum += figure;
  });
  for (size_t i = 0; i < sums.size(); i += 2)
    errors.push_back(relativeError(sums[i], sums[i + 1]));
  return errors;
}

std::vector<OutputError> Measurements::outputErrors(const PrecisionPlan &plan) {
  Model lowered =
      probes.build([&](Block &copy) { lowerLayers(copy.getParentOp()->getParentOp(), plan); });
  std::vector<Differences> outputs(lowered.outputs().size());
  data.forEachBatch(lowered, [&](const CalibrationBatch &batch) {
    const Extents &shape = batch.inputs.front().shape();
    for (auto [differences, actual, expected] :
         llvm::zip(outputs, runOn(lowered, batch), runOn(*reference, batch)))
      differences.add(actual, expected, batch.samples, shape.empty() ? 1 : shape[0]);
  });
  std::vector<OutputError> errors;
  for (auto [differences, port] : llvm::zip(outputs, lowered.outputs()))
    errors.push_back(differences.result(port.name));
  return errors;
}

} // namespace tcc
