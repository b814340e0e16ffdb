#include "tools/tcc/BenchReport.h"

#include "runtime/support/JsonWriter.h"
#include "tools/tcc/Terminal.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace tcc {
namespace {

double percentile(const Measurement &measurement, size_t percent) {
  return measurement.latencies[(measurement.latencies.size() - 1) * percent / 100];
}

double gflops(int64_t flops, double nanoseconds) { return flops / std::max(nanoseconds, 1.0); }

std::string milliseconds(double nanoseconds) { return fixed(nanoseconds / 1e6, 3); }

/// Slowest first.
std::vector<LayerTime> sumByOp(const std::vector<LayerTime> &layers) {
  std::map<std::string, LayerTime> sums;
  for (const LayerTime &layer : layers) {
    LayerTime &sum =
        sums.try_emplace(layer.op, LayerTime{.op = layer.op, .count = 0}).first->second;
    ++sum.count;
    sum.nanoseconds += layer.nanoseconds;
    sum.flops += layer.flops;
  }
  std::vector<LayerTime> ops;
  for (const auto &[op, sum] : sums)
    ops.push_back(sum);
  std::ranges::sort(ops, std::greater(), &LayerTime::nanoseconds);
  return ops;
}

std::string layerTables(const Measurement &measurement) {
  double total = 0;
  for (const LayerTime &layer : measurement.layers)
    total += layer.nanoseconds;
  auto row = [&](const std::string &first, const std::string &second, const LayerTime &time) {
    double rate = gflops(time.flops, time.nanoseconds);
    bool hasRate = time.flops && measurement.knowsFlops;
    return std::vector{printable(first),
                       printable(second),
                       milliseconds(time.nanoseconds),
                       fixed(100 * time.nanoseconds / std::max(total, 1.0), 1) + "%",
                       hasRate ? fixed(rate, 1) : "-",
                       hasRate ? fixed(100 * rate / measurement.peakGflops, 0) + "%" : "-",
                       printable(time.schedule)};
  };

  using Rows = std::vector<std::vector<std::string>>;
  Rows layers = {{"layer", "op", "ms", "time", "GFLOP/s", "peak", "schedule"}};
  for (const LayerTime &layer : measurement.layers)
    layers.push_back(row(layer.name, layer.op, layer));
  Rows ops = {{"op", "layers", "ms", "time", "GFLOP/s", "peak"}};
  for (const LayerTime &op : sumByOp(measurement.layers))
    ops.push_back(row(op.op, std::to_string(op.count), op));
  return formatTable(layers, "llrrrrl") + "\n" + formatTable(ops, "lrrrrrl") + "\n";
}

std::string simulationText(const Simulation &simulation) {
  return "  simulated on " + countedNoun(simulation.threads, "thread") + ": " +
         milliseconds(simulation.simulatedNs) + " ms, " + fixed(simulation.speedUp(), 1) +
         " times as fast as on one, with " + countedNoun(simulation.barriers, "barrier") + " of " +
         fixed(simulation.barrierNs, 0) + " ns\n";
}

void writeSimulation(JsonWriter &json, const Simulation &simulation) {
  json.key("simulated_threads").value(simulation.threads);
  json.key("simulated_ms").value(simulation.simulatedNs / 1e6);
  json.key("simulated_speedup").value(simulation.speedUp());
  json.key("tasks").value(simulation.tasks);
  json.key("barriers").value(simulation.barriers);
  json.key("barrier_ns").value(simulation.barrierNs);
}

void writeRates(JsonWriter &json, int64_t flops, double nanoseconds,
                const Measurement &measurement) {
  if (!measurement.knowsFlops) {
    for (const char *key : {"flops", "gflops", "share_of_peak"})
      json.key(key).null();
    return;
  }
  json.key("flops").value(flops);
  json.key("gflops").value(gflops(flops, nanoseconds));
  json.key("share_of_peak").value(gflops(flops, nanoseconds) / measurement.peakGflops);
}

} // namespace

std::string benchText(const Measurement &measurement) {
  double median = percentile(measurement, 50), rate = gflops(measurement.flops, median);
  std::string size =
      measurement.extents.empty() ? "batch " + std::to_string(measurement.batch) + ", " : "";
  for (const auto &[name, value] : measurement.extents)
    size += printable(name) + " = " + std::to_string(value) + ", ";
  std::string rates = "operations are counted only for the typical extents";
  if (measurement.knowsFlops)
    rates = fixed(rate, 1) + " GFLOP/s, " + fixed(100 * rate / measurement.peakGflops, 0) +
            "% of the measured peak of " + fixed(measurement.peakGflops, 1);
  return (measurement.layers.empty() ? "" : layerTables(measurement)) +
         printable(measurement.model) + ": " + size + countedNoun(measurement.threads, "thread") +
         ", " + countedNoun(measurement.latencies.size(), "run") + "\n  latency  " +
         milliseconds(median) + " ms median, " + milliseconds(percentile(measurement, 0)) +
         " ms least, " + milliseconds(percentile(measurement, 90)) +
         " ms at the 90th percentile\n  rate     " + rates + "\n" +
         (measurement.simulation ? simulationText(*measurement.simulation) : "");
}

std::string benchJson(const Measurement &measurement) {
  const std::vector<double> &latencies = measurement.latencies;
  JsonWriter json;
  auto writeTime = [&](const LayerTime &time) {
    json.key("op").value(time.op);
    json.key("ms").value(time.nanoseconds / 1e6);
    writeRates(json, time.flops, time.nanoseconds, measurement);
  };
  json.object([&] {
    json.key("model").value(measurement.model);
    json.key("cpu").value(measurement.cpu);
    json.key("threads").value(measurement.threads);
    json.key("batch").value(measurement.batch);
    if (!measurement.extents.empty())
      json.key("extents").object([&] {
        for (const auto &[name, value] : measurement.extents)
          json.key(name).value(value);
      });
    json.key("runs").value(std::ssize(latencies));
    json.key("median_ms").value(percentile(measurement, 50) / 1e6);
    json.key("min_ms").value(percentile(measurement, 0) / 1e6);
    json.key("p90_ms").value(percentile(measurement, 90) / 1e6);
    json.key("mean_ms").value(std::reduce(latencies.begin(), latencies.end()) / latencies.size() /
                              1e6);
    json.key("peak_gflops").value(measurement.peakGflops);
    writeRates(json, measurement.flops, percentile(measurement, 50), measurement);
    if (measurement.simulation)
      writeSimulation(json, *measurement.simulation);
    if (measurement.layers.empty())
      return;
    json.key("layers").array([&] {
      for (const LayerTime &layer : measurement.layers)
        json.object([&] {
          json.key("name").value(layer.name);
          writeTime(layer);
          json.key("schedule").value(layer.schedule);
        });
    });
    json.key("ops").array([&] {
      for (const LayerTime &op : sumByOp(measurement.layers))
        json.object([&] {
          writeTime(op);
          json.key("layers").value(op.count);
        });
    });
  });
  return json.take() + "\n";
}

std::string traceJson(const std::vector<TraceEvent> &events, bool knowsFlops) {
  JsonWriter json;
  json.object([&] {
    json.key("traceEvents").array([&] {
      for (const TraceEvent &event : events)
        json.object([&] {
          json.key("name").value(event.layer->name);
          json.key("cat").value(event.layer->op);
          json.key("ph").value("X");
          json.key("pid").value(1);
          json.key("tid").value(1);
          json.key("ts").value((event.startNs - events.front().startNs) / 1e3);
          // A nanosecond short, so that rounding cannot make neighbours overlap.
          json.key("dur").value(std::max<int64_t>(event.durationNs - 1, 0) / 1e3);
          json.key("args").object([&] {
            json.key("schedule").value(event.layer->schedule);
            if (knowsFlops)
              json.key("gflops").value(gflops(event.layer->flops, event.durationNs));
          });
        });
    });
  });
  return json.take() + "\n";
}

} // namespace tcc
