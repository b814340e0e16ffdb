#pragma once

#include "runtime/timing/Timing.h"

namespace tcc {

/// The nanoseconds of each task of each kernel, for kernels that may run side by side.
using Wave = std::vector<std::vector<double>>;

/// How long the core's scheduler would take over a wave on so many equal cores. A barrier ends it,
/// unless one thread runs it alone.
double simulateWave(const Wave &wave, int32_t threads, double barrierNs);

struct Simulation {
  int32_t threads = 1;
  /// Of one call: on one thread as measured, and on `threads` as simulated.
  double aloneNs = 0, simulatedNs = 0;
  /// What it takes here to start a wave on several threads and to wait for them.
  double barrierNs = 0;
  int64_t barriers = 0, tasks = 0;

  double speedUp() const { return aloneNs / simulatedNs; }
};

/// Times each task of the model on one thread, and replays the waves on `threads`.
Simulation simulateThreads(const Model &model, const std::vector<Tensor> &inputs, int32_t threads,
                           const TimingBudget &budget);

} // namespace tcc
