#include "compiler/driver/Driver.h"

#include "compiler/driver/Pipeline.h"
#include "compiler/frontend/Entries.h"
#include "compiler/import/Import.h"
#include "compiler/tuning/Autotune.h"
#include "runtime/support/Error.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/UsageError.h"

using namespace mlir;

namespace tcc {
namespace {

struct Context : MLIRContext {
  Context() : MLIRContext(Threading::DISABLED) {
    DialectRegistry registry;
    registerDialects(registry);
    appendDialectRegistry(registry);
  }
};

} // namespace

void compileModel(const std::vector<EntrySource> &sources, const std::string &output,
                  const CompileOptions &options) {
  const std::vector<EntrySource> entries = expandPrograms(sources);
  auto compile = [&](const std::string &path, Trial *trial) {
    Context context;
    runPipeline(context, entries, path, options, trial);
  };
  const TuningOptions &tuning = options.tuning;
  if (!tuning.search && tuning.file.empty())
    return compile(output, nullptr);
  if (!tuning.search) {
    Trial repeat{.wished = Choices::read(tuning.file), .file = tuning.file};
    return compile(output, &repeat);
  }
  if (!Platform::of(options.target.triple).isThisMachine())
    throw UsageError("--autotune times the model on this machine, so it does not go with another "
                     "--target");
  // Opened first, since a bad path should not wait for the search.
  std::optional<OutputFile> saved;
  if (!tuning.file.empty())
    saved.emplace(tuning.file);
  Trial best{autotune([&](Trial &trial, const auto &path) { compile(path, &trial); }, tuning)};
  compile(output, &best);
  if (saved) {
    saved->write(best.made.asJson());
    saved->commit();
  }
}

void compileModel(const std::string &path, const std::string &output,
                  const CompileOptions &options) {
  compileModel(std::vector<EntrySource>{{path}}, output, options);
}

std::vector<std::string> programsIn(const std::string &model) { return listPrograms(model); }

ModelSummary summarizeModel(const std::string &path, const ImportOptions &options) {
  Context context;
  ModelSummary summary = describeModel(context, path, options);
  if (std::ranges::none_of(summary.inputs, &Port::batched) && !options.keepState &&
      options.ties.empty())
    return summary;
  // The state, and whether the samples of a run-time batch are independent, show only in further
  // imports.
  try {
    EntrySource source{.path = path, .program = options.program};
    EntryGraphs model = importEntries(context, source, options, /*severalPlans=*/false).entries[0];
    std::tie(summary.inputs, summary.outputs, summary.extents) =
        std::tie(model.inputs, model.outputs, model.extents);
    summary.problem.clear();
    summary.problems.clear();
  } catch (const Error &error) {
    if (!summary.problem.empty())
      return summary;
    summary.problem = error.what();
    summary.problems.push_back({.cause = summary.problem});
  }
  return summary;
}

Head findHead(const std::string &model, const ImportOptions &options) {
  Context context;
  return findHead(context, model, options);
}

bool freeBatch(const std::string &model, CompileOptions &options) {
  const std::vector<Port> inputs = summarizeModel(model, options.source).inputs;
  if (inputs.empty() || inputs[0].shape.empty() || inputs[0].shape[0] == options.training.batch ||
      std::ranges::any_of(inputs, [](const Port &x) { return x.batched || !x.sizes.isFixed(); }))
    return false;
  options.source.inputShapes.clear();
  for (const Port &input : inputs) {
    const bool batched = !input.shape.empty() && input.shape[0] == inputs[0].shape[0];
    options.source.inputShapes.push_back({"", input.shape, batched, input.dtype});
  }
  return true;
}

std::string compileForTraining(const std::string &model, const std::string &output,
                               const CompileOptions &options) {
  std::string warning;
  if (CompileOptions freed = options; freeBatch(model, freed)) {
    try {
      compileModel(model, output, freed);
      return warning;
    } catch (const Error &refusal) {
      warning = std::string("the model runs only at the batch that it was exported with, which may "
                            "be slow; export it with a dynamic batch. The cause:\n") +
                refusal.what();
    }
  }
  // If this fails too, the batch was not the cause.
  compileModel(model, output, options);
  return warning;
}

} // namespace tcc
