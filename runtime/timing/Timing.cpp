#include "runtime/timing/Timing.h"

#include <algorithm>
#include <chrono>
#include <random>

namespace tcc {
namespace {

using Clock = std::chrono::steady_clock;

/// Per-layer times come from at most this many runs, and a trace from fewer.
constexpr size_t maxProfiledRuns = 1000, maxTracedRuns = 20;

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

bool allowsMore(const TimingBudget &budget, int64_t done, std::chrono::duration<double> elapsed) {
  if (budget.runs)
    return done < budget.runs;
  return done < budget.leastRuns ||
         (done < TimingBudget::maxRuns && elapsed.count() < budget.seconds);
}

} // namespace

Tensor madeUpInput(const tcc_port &port, const Extents &shape) {
  Tensor tensor = Tensor::uninitialized(dtypeOf(port), shape);
  std::vector<float> values(tensor.size(), dtypeOf(port) == DType::Bool);
  if (isFloat(dtypeOf(port))) {
    std::mt19937 random; // NOLINT(bugprone-random-generator-seed): runs should be comparable
    std::ranges::generate(values, [&] { return std::generate_canonical<float, 24>(random); });
  }
  tensor.write(DType::F32, values.data());
  return tensor;
}

Timing timeRuns(Model &model, const std::vector<Tensor> &inputs, const TimingBudget &budget) {
  const CallShapes shapes = model.shapesFor(inputs);
  std::vector<Tensor> tensors;
  for (const Tensor &input : inputs)
    tensors.push_back(input.castTo(input.dtype()));
  for (size_t i = 0; i < model.outputs().size(); ++i)
    tensors.push_back(model.calls.newOutput(i, shapes));
  std::vector<void *> arrays;
  for (const Tensor &tensor : tensors)
    arrays.push_back(tensor.data());
  auto timeCall = [&] {
    if (model.calls.shapesFollowState())
      model.reset();
    Clock::time_point start = Clock::now();
    model.run(shapes.extents, arrays.data(), arrays.data() + inputs.size());
    return std::chrono::duration<double, std::nano>(Clock::now() - start).count();
  };

  for (int64_t i = 0; i < budget.warmup; ++i)
    timeCall();
  model.resetProfile();
  LayerSampler sampler(model);
  std::vector<double> latencies;
  for (auto first = Clock::now(); allowsMore(budget, latencies.size(), Clock::now() - first);) {
    latencies.push_back(timeCall());
    sampler.sample();
  }
  std::ranges::sort(latencies);
  return {std::move(latencies), sampler.medians(), std::move(sampler.events)};
}

} // namespace tcc
