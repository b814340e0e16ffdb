#include "runtime/training/Trainer.h"

#include "runtime/support/Text.h"
#include "runtime/training/ReadAhead.h"
#include "runtime/training/TrainingObjective.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace tcc {
namespace {

uint64_t mix(uint64_t seed, uint64_t number) { return nextRandom(seed) + number; }

void shuffle(std::span<int64_t> samples, uint64_t seed) {
  for (size_t left = samples.size(); left > 1; --left)
    std::swap(samples[left - 1], samples[nextRandom(seed) % left]);
}

} // namespace

void shuffleForEpoch(std::span<int64_t> samples, uint64_t seed, int64_t epoch) {
  shuffle(samples, mix(mix(seed, epoch), 0));
}

void Recipe::check() const {
  if (!(labels.smoothing >= 0) || labels.smoothing > 1)
    throw Error(labels.wording->option("label_smoothing") + " must be from 0 to 1");
  if (!std::isfinite(warmUpEpochs) || warmUpEpochs < 0)
    throw Error(labels.wording->option("warmup_epochs") + " must be 0 or more");
}

int64_t chooseBatchSize(const Module &module, std::optional<int64_t> asked,
                        const Wording &wording) {
  const int64_t most = trainingCallSize(module);
  const int64_t size = asked.value_or(most > 1 ? most : defaultBatchSize);
  if (layoutOf(module).fixedBatch && size % most)
    throw Error("the model takes exactly " + countedNoun(most, "sample") + " at a time; make " +
                wording.option("batch_size") + " a multiple of that, or export it again");
  return size;
}

Trainer::Trainer(Module &module, Optimizer &optimizer, const Dataset &data,
                 const Dataset *validationData, const Recipe &recipe, TrainingHost &host)
    : objective(chooseTrainingObjective(module, data, recipe.labels)), module(module),
      optimizer(optimizer), host(host), data(data), recipe(recipe),
      gradients(module, data, objective), samples(consecutive(0, data.size())),
      moduleSeed(module.currentSeed()) {
  if (validationData)
    validation.emplace(Split{*validationData, objective.withLabels(validationData->labels),
                             consecutive(0, validationData->size())});
  else if (recipe.validationShare > 0)
    holdBack();
  reached.samples = countEpochSamples();
}

/// Moves a random share of the samples, at least one, to validation.
void Trainer::holdBack() {
  const int64_t count = std::max<int64_t>(1, std::llround(recipe.validationShare * data.size()));
  if (count >= data.size())
    throw Error(recipe.labels.wording->option("validation_split") +
                " leaves no samples to train on");
  shuffle(samples, recipe.seed);
  validation.emplace(
      Split{data, objective.withLabels(data.labels), {samples.end() - count, samples.end()}});
  samples.resize(samples.size() - count);
  std::ranges::sort(samples);
}

int64_t Trainer::countEpochSamples() const {
  const int64_t count = std::ssize(samples), batch = gradients.layout.fixedBatch.value_or(1);
  const std::string rule =
      "the model's samples depend on each other, so it takes only whole batches of " +
      std::to_string(batch);
  if (count < batch)
    throw Error(rule + ", but there are fewer samples than that");
  if (count % batch)
    host.warn(rule + "; each epoch leaves out " + countedNoun(count % batch, "sample"));
  return count - count % batch;
}

void Trainer::resumeFrom(const Progress &earlier) {
  if (earlier.samples == reached.samples) {
    reached = earlier;
    return;
  }
  if (earlier.position)
    host.warn("the number of samples has changed, so the interrupted epoch starts again");
  reached = {earlier.epochs, 0, reached.samples, {}, earlier.bestScore, earlier.bestEpoch};
}

bool Trainer::run() {
  module.training = true;
  while (reached.epochs < recipe.epochs) {
    const std::optional<Scores> trained = finishEpoch();
    const auto validated = trained && validation ? validate(*validation) : std::nullopt;
    if (!trained || (validation && !validated))
      return false;
    reached.epochs += 1;
    reached.position = 0;
    reached.scores = {};
    if (validated)
      if (const double score =
              validated->top1.count ? validated->top1.accuracy() : -validated->loss();
          reached.bestEpoch == 0 || score > reached.bestScore)
        std::tie(reached.bestScore, reached.bestEpoch) = std::pair(score, reached.epochs);
    host.finishedEpoch(reached, *trained, validated);
  }
  return true;
}

std::optional<Scores> Trainer::finishEpoch() {
  std::vector<int64_t> order = samples;
  if (recipe.shuffle)
    shuffleForEpoch(order, recipe.seed, reached.epochs);
  order.resize(reached.samples);
  ReadAhead reader(data, order, mix(mix(~recipe.seed, reached.epochs), 0), recipe.batchSize,
                   gradients.callSize);
  gradients.read = std::bind_front(&ReadAhead::read, &reader);
  while (reached.position < reached.samples && !host.wantsStop()) {
    const auto batch = partOf(order, reached.position, recipe.batchSize);
    step(batch);
    reached.position += std::ssize(batch);
    host.finishedStep(reached);
  }
  checkWeights();
  return host.wantsStop() ? std::nullopt : std::optional(reached.scores);
}

void Trainer::step(std::span<const int64_t> batch) {
  module.seed(moduleSeed + mix(mix(recipe.seed, reached.epochs), reached.position + 1));
  BatchGradients::LeaveOut leaveOut;
  if (reached.position > 0 && std::ssize(batch) < recipe.batchSize)
    leaveOut = [&](int64_t count, const TooFewSamples &refusal) {
      if (!std::exchange(hasLeftOutSamples, true))
        host.warn("each epoch leaves out its last " + countedNoun(count, "sample") + ": " +
                  refusal.what());
    };
  const int64_t terms =
      gradients.compute(batch, BatchGradients::Of::Mean, reached.scores, leaveOut);
  checkFinite("the loss", reached.scores.lossSum, /*wasStepTaken=*/false);
  if (terms == 0)
    return;
  if (recipe.maxGradientNorm)
    module.clipGradients(*recipe.maxGradientNorm);
  if (!recipe.cosineSchedule && recipe.warmUpEpochs == 0)
    return host.update(optimizer);

  const double rate = optimizer.learningRate();
  optimizer.setLearningRate(rate * shareOfRate(std::ssize(batch)));
  try {
    host.update(optimizer);
  } catch (...) {
    optimizer.setLearningRate(rate);
    throw;
  }
  optimizer.setLearningRate(rate);
}

double Trainer::shareOfRate(int64_t batchSize) const {
  const double epochs = reached.epochs + double(reached.position) / reached.samples;
  if (epochs < recipe.warmUpEpochs)
    return std::min((epochs + double(batchSize) / reached.samples) / recipe.warmUpEpochs, 1.0);
  const double done = (epochs - recipe.warmUpEpochs) / (recipe.epochs - recipe.warmUpEpochs);
  return recipe.cosineSchedule ? (1 + std::cos(std::numbers::pi * done)) / 2 : 1;
}

std::optional<Scores> Trainer::validate(const Split &split) {
  const Predictor predictor = Predictor::of(module, gradients.layout);
  const int64_t count = std::ssize(split.samples),
                size = std::min(gradients.callSize, recipe.batchSize);
  Scores scores;
  for (int64_t first = 0; first < count; first += size) {
    if (host.wantsStop())
      return std::nullopt;
    const auto batch = partOf(split.samples, first, size);
    split.objective.add(predictor.run(split.data.read(batch))[0], batch, scores);
    host.validated(first + std::ssize(batch), count);
  }
  checkFinite("the validation loss", scores.lossSum, /*wasStepTaken=*/true);
  return scores;
}

void Trainer::checkWeights() const {
  auto check = [&](const Slot &slot, const auto &values) {
    const auto bad = std::ranges::find_if(values, [](auto value) { return !std::isfinite(value); });
    if (bad != values.end())
      checkFinite(quote(slot.port.name), *bad, /*wasStepTaken=*/true);
  };
  const ModuleWeights &weights = *module.weights;
  for (const Slot &slot : module.signature.parameters)
    check(slot, std::span(floatsOf(weights.flat) + slot.offset, slot.size));
  for (size_t i = 0; i < weights.buffers.size(); ++i)
    if (const Slot &slot = module.signature.buffers[i]; slot.hasCompanion())
      check(slot, doublesOf(weights.buffers[i]));
}

void Trainer::checkFinite(const std::string &what, double value, bool wasStepTaken) const {
  if (!std::isfinite(value))
    throw Failure(TCC_ERROR_INVALID_VALUE, recipe.labels.wording->describe(Divergence{
                                               what, value, wasStepTaken, reached.epochs + 1,
                                               recipe.epochs, reached.position}));
}

} // namespace tcc
