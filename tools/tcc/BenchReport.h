#pragma once

#include "tcc/model.h"

#include <string>
#include <vector>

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
