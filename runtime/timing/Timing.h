#pragma once

#include "runtime/model/Model.h"

namespace tcc {

/// The time and work of one layer, or of all layers of one op type, in one call of the model.
struct LayerTime {
  std::string name;
  std::string op;
  std::string schedule;
  int64_t count = 1;
  double nanoseconds = 0;
  int64_t flops = 0;
};

/// One call of one layer.
struct TraceEvent {
  const tcc_layer *layer;
  int64_t startNs;
  int64_t durationNs;
};

/// When to stop: after a number of runs, or if that is 0 after some time.
struct TimingBudget {
  static constexpr int64_t maxRuns = 1'000'000;

  int64_t runs = 0;
  int64_t warmup = 3;
  double seconds = 2;
  int64_t leastRuns = 5;
};

struct Timing {
  /// The nanoseconds of each call, sorted.
  std::vector<double> latencies;
  /// Both are empty unless the model was compiled with --profile.
  std::vector<LayerTime> layers;
  std::vector<TraceEvent> events;
};

Timing timeRuns(Model &model, const std::vector<Tensor> &inputs, const TimingBudget &budget);

/// Values that any model takes: floats from 0 to 1, indices of 0, and masks that hide nothing.
Tensor madeUpInput(const tcc_port &port, const Extents &shape);

} // namespace tcc
