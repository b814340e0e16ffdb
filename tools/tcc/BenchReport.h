#pragma once

#include "runtime/timing/Timing.h"

#include <string>
#include <vector>

namespace tcc {

struct Measurement {
  std::string model;
  /// The processor whose kernels ran.
  std::string cpu;
  int64_t threads = 1;
  int64_t batch = 1;
  int64_t flops = 0;
  double peakGflops = 0;
  /// The nanoseconds of each call, sorted.
  std::vector<double> latencies;
  /// Empty unless asked for.
  std::vector<LayerTime> layers;
};

std::string benchText(const Measurement &measurement);
std::string benchJson(const Measurement &measurement);

/// The Trace Event Format, which Perfetto opens.
std::string traceJson(const std::vector<TraceEvent> &events);

} // namespace tcc
