#pragma once

#include "runtime/timing/Simulation.h"

#include <string>
#include <vector>

namespace tcc {

struct Measurement {
  std::string model;
  /// The processor whose kernels ran.
  std::string cpu;
  int64_t threads = 1;
  int64_t batch = 1;
  /// The run-time extents by name, unless a batch is all that varies.
  std::vector<std::pair<std::string, int64_t>> extents;
  int64_t flops = 0;
  /// Operations are counted only for the typical extents.
  bool knowsFlops = true;
  double peakGflops = 0;
  /// The nanoseconds of each call, sorted.
  std::vector<double> latencies;
  /// Empty unless asked for.
  std::vector<LayerTime> layers;
  std::optional<Simulation> simulation;
};

std::string benchText(const Measurement &measurement);
std::string benchJson(const Measurement &measurement);

/// The Trace Event Format, which Perfetto opens.
std::string traceJson(const std::vector<TraceEvent> &events, bool knowsFlops);

} // namespace tcc
