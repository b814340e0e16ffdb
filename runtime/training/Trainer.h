#pragma once

#include "runtime/module/Optimizer.h"
#include "runtime/training/BatchGradients.h"

namespace tcc {

/// The choices that training makes about its steps.
struct Recipe {
  int64_t epochs = 1;
  /// From `chooseBatchSize`.
  int64_t batchSize = 0;
  bool shuffle = true;
  uint64_t seed = 0;
  bool cosineSchedule = false;
  std::optional<double> maxGradientNorm;
  /// The share of the samples that is held back for validation.
  double validationShare = 0;
  LabelOptions labels;
  /// The learning rate rises from zero over so many epochs, before the schedule starts.
  double warmUpEpochs = 0;

  /// Throws `Error` unless its smoothing and warm-up are in range.
  void check() const;
};

/// How far training has come.
struct Progress {
  /// Those that are finished.
  int64_t epochs = 0;
  /// The samples done in the next, of how many, and their scores.
  int64_t position = 0;
  int64_t samples = 0;
  Scores scores;
  /// The best validation so far, as its accuracy, or without classes its loss negated, and that
  /// epoch.
  double bestScore = 0;
  int64_t bestEpoch = 0;
};

/// Whoever waits for the training, and may stop it.
class TrainingHost {
public:
  virtual ~TrainingHost() = default;

  virtual void warn(const std::string &message) = 0;
  virtual bool wantsStop() = 0;
  /// Updates the weights from the gradients.
  virtual void update(Optimizer &optimizer) { optimizer.step(); }
  virtual void finishedStep(const Progress &progress) = 0;
  virtual void validated(int64_t done, int64_t total) {}
  /// `progress` already counts the epoch.
  virtual void finishedEpoch(const Progress &progress, const Scores &training,
                             const std::optional<Scores> &validation) = 0;
};

/// Runs a module through epochs. What it does depends only on the recipe, the data, the progress
/// that it resumes from, and the seed that the module has at first.
class Trainer {
public:
  /// Checks the labels. All but the recipe must outlive it, and `validationData` may be null.
  Trainer(Module &module, Optimizer &optimizer, const Dataset &data, const Dataset *validationData,
          const Recipe &recipe, TrainingHost &host);
  Trainer(const Trainer &) = delete;
  Trainer &operator=(const Trainer &) = delete;

  void resumeFrom(const Progress &earlier);

  /// Returns false if the host stopped it. A loss or a weight that is not finite throws `Failure`.
  bool run();

  const Progress &progress() const { return reached; }

  const Objective objective;

private:
  /// Some of a data set's samples.
  struct Split {
    const Dataset &data;
    Objective objective;
    std::vector<int64_t> samples;
  };

  void holdBack();
  int64_t countEpochSamples() const;
  /// These return nothing if the host stops them.
  std::optional<Scores> finishEpoch();
  std::optional<Scores> validate(const Split &split);
  void step(std::span<const int64_t> batch);
  double shareOfRate(int64_t batchSize) const;
  void checkWeights() const;
  void checkFinite(const std::string &what, double value, bool wasStepTaken) const;

  Module &module;
  Optimizer &optimizer;
  TrainingHost &host;
  const Dataset &data;
  Recipe recipe;
  BatchGradients gradients;
  std::vector<int64_t> samples;
  std::optional<Split> validation;
  Progress reached;
  uint64_t moduleSeed;
  bool hasLeftOutSamples = false;
};

/// The samples in a step where nobody says, and the module was not compiled for a number.
constexpr int64_t defaultBatchSize = 32;

/// Throws `Error` if the module cannot take the size that is asked for.
int64_t chooseBatchSize(const Module &module, std::optional<int64_t> asked, const Wording &wording);

/// Puts samples into the order of an epoch, counted from 0. It is the same on every machine.
void shuffleForEpoch(std::span<int64_t> samples, uint64_t seed, int64_t epoch);

} // namespace tcc
