#include "compiler/tuning/Autotune.h"

#include "compiler/codegen/Alternatives.h"
#include "runtime/support/TemporaryFolder.h"
#include "runtime/timing/Timing.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/StringMap.h"

namespace tcc {
namespace {

/// A smaller gain is as likely to be noise.
constexpr double leastGain = 0.02;
/// Two libraries take turns, so that both meet the same disturbances.
constexpr int64_t turns = 6;
constexpr TimingBudget budgetOfTurn{.warmup = 1, .seconds = 0.03, .leastRuns = 2};
/// A batch that takes both of a run-time batch's plans.
constexpr int64_t mixedBatch = 9;

class Contender {
public:
  Contender(const TrialCompiler &compile, Trial wishes) : trial(std::move(wishes)) {
    trial.isTimed = true;
    std::string library = folder.pathOf("trial.so");
    compile(trial, library);
    model = Model::open(library, nullptr);
  }

  /// Keeps the least time of each kernel.
  void takeTurn() {
    llvm::StringMap<double> times;
    for (const ModelCalls &calls : model->calls.entries()) {
      Model entry = model->entry(calls.entryName());
      for (const LayerTime &layer : timeRuns(entry, inputsOf(entry), budgetOfTurn).layers)
        times[layer.name] += layer.nanoseconds;
    }
    leastNs.resize(trial.kernels.size(), INFINITY);
    for (auto [number, least] : llvm::enumerate(leastNs))
      least = std::min(least, times.lookup(nameOfKernel(number)));
  }

  std::vector<double> timesOf(const llvm::IntEqClasses &groups) const {
    std::vector<double> times(groups.getNumClasses());
    for (auto [regions, least] : llvm::zip(trial.kernels, leastNs))
      times[groups[regions.front()]] += least;
    return times;
  }

  Trial trial;
  std::vector<double> leastNs;

private:
  static std::vector<Tensor> inputsOf(Model &entry) {
    entry.reset();
    Extents extents = entry.calls.typicalExtents();
    if (!entry.calls.isOpen() && entry.info().has_runtime_batch &&
        entry.calls.accepts({mixedBatch}))
      extents = {mixedBatch};
    CallShapes call = entry.shapesAt(extents);
    std::vector<Tensor> inputs;
    for (auto [port, shape] : llvm::zip(entry.inputs(), call.inputs))
      inputs.push_back(madeUpInput(port, shape));
    return inputs;
  }

  TemporaryFolder folder;
  std::optional<Model> model;
};

/// Regions go together if they share a kernel in any trial, or a layer, whose weights are packed
/// once.
llvm::IntEqClasses groupRegions(std::initializer_list<const Trial *> trials) {
  const std::vector<Choice> &regions = (*trials.begin())->made.regions;
  llvm::IntEqClasses groups(regions.size());
  for (const Trial *trial : trials)
    for (const std::vector<size_t> &kernel : trial->kernels)
      for (size_t region : kernel)
        groups.join(kernel.front(), region);
  llvm::StringMap<size_t> firstOfLayer;
  for (auto [number, region] : llvm::enumerate(regions))
    if (!region.layer.empty() && !region.schedule.empty())
      groups.join(firstOfLayer.try_emplace(region.layer, number).first->second, number);
  groups.compress();
  return groups;
}

/// The best choices so far. Every trial is timed against the one library with the default choices,
/// and each region keeps its share of what its group has saved over those.
class Search {
public:
  explicit Search(const TrialCompiler &compile)
      : compile(compile), standard(compile, {}), best(standard.trial),
        savings(best.made.regions.size()) {}

  void tryOut(Trial wishes) {
    Contender other(compile, std::move(wishes));
    if (other.trial.made.regions == best.made.regions)
      return;
    standard.leastNs.clear();
    for (int64_t turn = 0; turn < turns; ++turn) {
      standard.takeTurn();
      other.takeTurn();
    }
    llvm::IntEqClasses groups = groupRegions({&standard.trial, &best, &other.trial});
    std::vector<double> before = standard.timesOf(groups), after = other.timesOf(groups);
    std::vector<double> saved(before.size()), sizes(before.size());
    for (auto [region, saving] : llvm::enumerate(savings)) {
      saved[groups[region]] += saving;
      ++sizes[groups[region]];
    }
    auto wins = [&](size_t region) {
      size_t group = groups[region];
      return after[group] < before[group] * (1 - leastGain) - saved[group];
    };
    for (auto [region, saving] : llvm::enumerate(savings))
      if (size_t group = groups[region]; wins(region)) {
        best.made.regions[region] = other.trial.made.regions[region];
        saving = (before[group] - after[group]) / sizes[group];
      }
    std::erase_if(best.kernels, [&](const auto &kernel) { return wins(kernel.front()); });
    llvm::copy_if(other.trial.kernels, std::back_inserter(best.kernels),
                  [&](const auto &kernel) { return wins(kernel.front()); });
  }

  const Choices &choices() const { return best.made; }

private:
  const TrialCompiler &compile;
  Contender standard;
  Trial best;
  std::vector<double> savings;
};

} // namespace

Choices autotune(const TrialCompiler &compile, const TuningOptions &options) {
  constexpr auto chainRanks = static_cast<int64_t>(ChainRank::Count);
  int64_t done = 0;
  auto advance = [&] { options.showProgress(++done, scheduleRanks + chainRanks - 1); };
  Search search(compile);
  advance();
  for (int64_t rank = 1; rank < scheduleRanks; ++rank, advance())
    search.tryOut({.scheduleRank = rank});
  for (int64_t rank = 1; rank < chainRanks; ++rank, advance())
    search.tryOut({.wished = search.choices(), .chainRank = rank});
  return search.choices();
}

} // namespace tcc
