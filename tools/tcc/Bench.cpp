#include "runtime/datasets/InputTensors.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"
#include "runtime/timing/Peak.h"
#include "tools/tcc/BenchReport.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/Terminal.h"

namespace tcc {
namespace {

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

TimingBudget readBudget(const Arguments &arguments) {
  TimingBudget budget;
  budget.runs = arguments.integer("--runs", budget.runs, 1, TimingBudget::maxRuns);
  budget.warmup = arguments.integer("--warmup", budget.warmup, 0, TimingBudget::maxRuns);
  std::vector<double> given = arguments.numbers("--seconds");
  if (given.size() > 1 || (given.size() == 1 && (given[0] <= 0 || budget.runs)))
    throw UsageError("--seconds takes one number above zero, and does not go with --runs");
  if (!given.empty())
    budget.seconds = given[0];
  return budget;
}

void bench(const Arguments &arguments) {
  const std::string &path = arguments.operands()[0];
  const TimingBudget budget = readBudget(arguments);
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
  const Timing timing = inFile(path, [&] { return timeRuns(model, inputs, budget); });
  result.latencies = timing.latencies;
  if (arguments.has("--layers"))
    result.layers = timing.layers;
  status.clear();

  if (trace) {
    trace->write(traceJson(timing.events));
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
