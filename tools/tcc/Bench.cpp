#include "runtime/datasets/InputTensors.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"
#include "runtime/timing/Peak.h"
#include "tools/tcc/BenchReport.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/ShapeOptions.h"
#include "tools/tcc/Terminal.h"

namespace tcc {
namespace {

/// The extent that the first input starts with.
std::optional<size_t> batchExtent(const ModelCalls &model) {
  if (!model.isOpen())
    return model.info().has_runtime_batch ? std::optional<size_t>(0) : std::nullopt;
  if (model.inputs().empty())
    return std::nullopt;
  std::span<const tcc_dimension> dimensions = model.inputDimensions(0);
  if (dimensions.empty() || dimensions[0].scale != 1 || dimensions[0].offset != 0)
    return std::nullopt;
  return dimensions[0].extent;
}

size_t findExtent(const ModelCalls &model, const std::string &name) {
  if (name == "N" && model.info().has_runtime_batch)
    return 0;
  std::string names;
  for (const tcc_extent &extent : model.extents()) {
    if (name == extent.name)
      return &extent - model.extents().data();
    names += (names.empty() ? "" : ", ") + printable(extent.name);
  }
  if (names.empty())
    names = model.info().has_runtime_batch ? "N" : "none";
  throw Error("--extent names " + quote(name) + ", but the model's run-time extents are: " + names);
}

Extents chooseExtents(const ModelCalls &model, const Arguments &arguments) {
  Extents values = model.typicalExtents();
  if (arguments.has("--batch")) {
    const std::optional<size_t> batch = batchExtent(model);
    if (!batch)
      throw Error(std::string("--batch needs a run-time batch, but the model's ") +
                  (model.isOpen() ? "first extent is none" : "shapes are fixed") +
                  "; compile it with N as the first extent of --input-shape");
    values[*batch] = arguments.integer("--batch", 1, 1, INT32_MAX);
  }
  for (const auto &[name, value] : parseExtentOptions(arguments.values("--extent")).values)
    values[findExtent(model, name)] = value;
  return values;
}

std::vector<Tensor> inputsFor(Model &model, const Arguments &arguments) {
  std::span<const std::string> operands = arguments.operands();
  if (operands.size() > 1)
    return readInputs(model, operands[0], operands.subspan(1));
  return inFile(operands[0], [&] {
    const CallShapes call = model.shapesAt(chooseExtents(model.calls, arguments));
    std::vector<Tensor> inputs;
    for (const tcc_port &port : model.inputs()) {
      try {
        inputs.push_back(madeUpInput(port, call.inputs[inputs.size()]));
      } catch (const std::exception &) {
        if (!model.calls.isOpen())
          throw;
        model.calls.rejectAsTooLarge(port, call);
      }
    }
    return inputs;
  });
}

/// What is known of a call with these extents before it is timed.
Measurement describeCall(const std::string &path, const OpenedModel &opened,
                         const Extents &extents) {
  const ModelCalls &model = opened.model.calls;
  const std::optional<size_t> batch = batchExtent(model);
  Measurement result = {path, model.info().cpu, opened.model.threads(),
                        batch ? extents[*batch] : 1};
  result.flops = opened.flops * (model.isOpen() ? 1 : result.batch);
  if (!model.isOpen())
    return result;
  for (size_t i = 0; i < extents.size(); ++i)
    result.extents.emplace_back(model.extents()[i].name, extents[i]);
  result.knowsFlops = extents == model.typicalExtents();
  return result;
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
  const auto simulated = int32_t(arguments.integer("--simulate-threads", 0, 1, maxThreads));
  // A mistake in it should not wait for the compiler.
  arguments.integer("--batch", 1, 1, INT32_MAX);
  if (arguments.has("--batch") && arguments.operands().size() > 1)
    throw UsageError("--batch does not go with input files, whose shapes give the batch");
  if (!parseExtentOptions(arguments.values("--extent")).values.empty() &&
      arguments.operands().size() > 1)
    throw UsageError("a value in --extent does not go with input files, whose shapes give it");
  std::optional<OutputFile> trace;
  if (arguments.has("--trace"))
    trace.emplace(arguments.value("--trace"));

  bool needsProfile = trace || arguments.has("--layers");
  OpenedModel opened = openModel(arguments, {.profile = needsProfile, .takesExtentValues = true});
  Model &model = opened.model;
  if (needsProfile && !model.profile())
    throw FileError(path, "it has no per-layer counters; compile it with --profile, or give the "
                          "model file itself");
  std::vector<Tensor> inputs = inputsFor(model, arguments);

  StatusLine status("Timing " + path);
  Measurement result =
      describeCall(path, opened, inFile(path, [&] { return model.shapesFor(inputs).extents; }));
  result.peakGflops = measurePeakGflops(model.threads());
  const Timing timing = inFile(path, [&] { return timeRuns(model, inputs, budget); });
  result.latencies = timing.latencies;
  if (arguments.has("--layers"))
    result.layers = timing.layers;
  if (simulated)
    result.simulation =
        inFile(path, [&] { return simulateThreads(model, inputs, simulated, budget); });
  status.clear();

  if (trace) {
    trace->write(traceJson(timing.events, result.knowsFlops));
    trace->commit();
  }
  print(arguments.has("--json") ? benchJson(result) : benchText(result));
}

} // namespace

Command benchCommand() {
  return {
      .name = "bench",
      .synopsis = "MODEL [INPUT...]",
      .summary = "Measure a model's latency, whole or by layer",
      .details = "MODEL is a compiled library or a model file. Inputs are made up unless they are\n"
                 "given, as for 'tcc run'. Run-time extents are typical, unless they are set as\n"
                 "in --extent H=512. For --layers and --trace a library needs --profile.",
      .operands = {"MODEL"},
      .takesMoreOperands = true,
      .groups = {{"Options",
                  {{"--layers", "", "time, GFLOP/s and schedule per layer and per op type"},
                   {"--trace", "FILE", "write the layers of the first runs for Perfetto"},
                   {"--batch", "N", "the samples per call, for a run-time batch (default: 1)"},
                   {"--seconds", "S", "how long to measure (default: 2)"},
                   {"--runs", "N", "measure this many calls instead"},
                   {"--warmup", "N", "calls before measuring (default: 3)"},
                   {"--simulate-threads", "N", "also replay one thread's task times on this many"},
                   {"--json", "", "print JSON"},
                   entryOption(),
                   threadsOption()}},
                 runningOptions(),
                 importOptions(),
                 codeOptions()},
      .run = bench};
}

} // namespace tcc
