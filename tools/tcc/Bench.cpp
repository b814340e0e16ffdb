#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"
#include "tools/tcc/BenchReport.h"
#include "tools/tcc/InputTensors.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/Peak.h"
#include "tools/tcc/Terminal.h"

#include <algorithm>
#include <chrono>
#include <random>

namespace tcc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t minRuns = 5, maxRuns = 1'000'000;
/// Per-layer times come from at most this many runs, and a trace from fewer.
constexpr size_t maxProfiledRuns = 1000, maxTracedRuns = 20;

/// Values that any model takes: floats from 0 to 1, indices of 0, and masks that hide nothing.
Tensor madeUpInput(const tcc_port &port, int64_t batch) {
  Tensor tensor = Tensor::uninitialized(dtypeOf(port), shapeOf(port, batch));
  std::vector<float> values(tensor.size(), dtypeOf(port) == DType::Bool);
  if (isFloat(dtypeOf(port))) {
    std::mt19937 random; // NOLINT(bugprone-random-generator-seed): runs should be comparable
    std::ranges::generate(values, [&] { return std::generate_canonical<float, 24>(random); });
  }
  tensor.write(DType::F32, values.data());
  return tensor;
}

std::vector<Tensor> inputsFor(const Model &model, const Arguments &arguments, int64_t batch) {
  std::span<const std::string> operands = arguments.operands();
  if (operands.size() > 1)
    return readInputs(model, operands[0], operands.subspan(1));
  if (arguments.has("--batch") && !model.info().has_runtime_batch)
    throw FileError(operands[0], "--batch needs a run-time batch, but the model's shapes are "
                                 "fixed; compile it with N as the first extent of --input-shape");
  std::vector<Tensor> inputs;
  for (const tcc_port &port : model.inputs())
    inputs.push_back(madeUpInput(port, batch));
  return inputs;
}

/// Collects each run's counters. Medians keep an interrupted run from being blamed on one layer.
class LayerSampler {
public:
  explicit LayerSampler(Model &model)
      : model(model), times(model.info().layer_count), calls(times.size()) {}

  void sample() {
    if (runs++ >= maxProfiledRuns)
      return;
    for (size_t i = 0; i < times.size(); ++i) {
      const tcc_layer_counters &counters = model.profile()[i];
      times[i].push_back(counters.total_ns);
      calls[i] = counters.calls;
      if (counters.calls && runs <= maxTracedRuns)
        events.push_back({&model.info().layers[i], counters.last_start_ns, counters.last_ns});
    }
    model.resetProfile();
  }

  std::vector<LayerTime> medians() {
    std::vector<LayerTime> layers;
    for (size_t i = 0; i < times.size(); ++i) {
      const tcc_layer &layer = model.info().layers[i];
      std::ranges::sort(times[i]);
      if (calls[i])
        layers.push_back({layer.name, layer.op, layer.schedule, 1, times[i][times[i].size() / 2],
                          layer.flops * calls[i]});
    }
    return layers;
  }

  std::vector<TraceEvent> events;

private:
  Model &model;
  std::vector<std::vector<double>> times;
  std::vector<int64_t> calls;
  size_t runs = 0;
};

/// When to stop: after a number of runs, or else after some time.
struct Budget {
  explicit Budget(const Arguments &arguments)
      : runs(arguments.integer("--runs", 0, 1, maxRuns)),
        warmup(arguments.integer("--warmup", 3, 0, maxRuns)) {
    std::vector<double> given = arguments.numbers("--seconds");
    if (given.size() > 1 || (given.size() == 1 && (given[0] <= 0 || runs)))
      throw UsageError("--seconds takes one number above zero, and does not go with --runs");
    seconds = given.empty() ? 2 : given[0];
  }

  bool allowsMore(int64_t done, std::chrono::duration<double> elapsed) const {
    return runs ? done < runs : done < minRuns || (done < maxRuns && elapsed.count() < seconds);
  }

  int64_t runs;
  int64_t warmup;
  double seconds;
};

std::vector<double> timeRuns(Model &model, const std::vector<Tensor> &inputs, const Budget &budget,
                             LayerSampler &sampler) {
  int64_t batch = model.batchOf(inputs);
  std::vector<Tensor> tensors;
  for (const Tensor &input : inputs)
    tensors.push_back(input.castTo(input.dtype()));
  for (size_t i = 0; i < model.outputs().size(); ++i)
    tensors.push_back(model.newOutput(i, batch));
  std::vector<void *> arrays;
  for (const Tensor &tensor : tensors)
    arrays.push_back(tensor.data());
  auto call = [&] { model.run(batch, arrays.data(), arrays.data() + inputs.size()); };

  for (int64_t i = 0; i < budget.warmup; ++i)
    call();
  model.resetProfile();
  std::vector<double> latencies;
  for (auto first = Clock::now(); budget.allowsMore(latencies.size(), Clock::now() - first);) {
    Clock::time_point start = Clock::now();
    call();
    latencies.push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count());
    sampler.sample();
  }
  std::ranges::sort(latencies);
  return latencies;
}

void bench(const Arguments &arguments) {
  const std::string &path = arguments.operands()[0];
  Budget budget(arguments);
  int64_t batch = arguments.integer("--batch", 1, 1, INT32_MAX);
  if (arguments.has("--batch") && arguments.operands().size() > 1)
    throw UsageError("--batch does not go with input files, whose shapes give the batch");
  std::optional<OutputFile> trace;
  if (arguments.has("--trace"))
    trace.emplace(arguments.value("--trace"));

  bool needsProfile = trace || arguments.has("--layers");
  OpenedModel opened = openModel(arguments, {.profile = needsProfile});
  Model &model = opened.model;
  if (needsProfile && !model.profile())
    throw FileError(path, "it has no per-layer counters; compile it with --profile, or give the "
                          "model file itself");
  std::vector<Tensor> inputs = inputsFor(model, arguments, batch);

  StatusLine status("Timing " + path);
  Measurement result = {path, model.info().cpu, model.threads(), model.batchOf(inputs)};
  result.flops = opened.flops * result.batch;
  result.peakGflops = measurePeakGflops(model.threads());
  LayerSampler sampler(model);
  result.latencies = inFile(path, [&] { return timeRuns(model, inputs, budget, sampler); });
  if (arguments.has("--layers"))
    result.layers = sampler.medians();
  status.clear();

  if (trace) {
    trace->write(traceJson(sampler.events));
    trace->commit();
  }
  print(arguments.has("--json") ? benchJson(result) : benchText(result));
}

} // namespace

Command benchCommand() {
  return {.name = "bench",
          .synopsis = "MODEL [INPUT...]",
          .summary = "Measure a model's latency, whole or by layer",
          .details =
              "MODEL is a compiled library or a model file. Inputs are made up unless they are\n"
              "given, as for 'tcc run'. For --layers and --trace a library needs --profile.",
          .operands = {"MODEL"},
          .takesMoreOperands = true,
          .groups = {{"Options",
                      {{"--layers", "", "time, GFLOP/s and schedule per layer and per op type"},
                       {"--trace", "FILE", "write the layers of the first runs for Perfetto"},
                       {"--batch", "N", "the samples per call, for a run-time batch (default: 1)"},
                       {"--seconds", "S", "how long to measure (default: 2)"},
                       {"--runs", "N", "measure this many calls instead"},
                       {"--warmup", "N", "calls before measuring (default: 3)"},
                       {"--json", "", "print JSON"},
                       threadsOption()}},
                     importOptions(),
                     codeOptions()},
          .run = bench};
}

} // namespace tcc
