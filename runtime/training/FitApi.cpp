#include "runtime/support/Options.h"
#include "runtime/training/Handles.h"
#include "runtime/training/Trainer.h"
#include "runtime/training/TrainingObjective.h"

#include <cmath>
#include <numeric>

using namespace tcc;
using namespace tcc::capi;

namespace {

Recipe recipeOf(const tcc_fit_options &options, const Module &module) {
  if (options.epochs < 0 || options.batch_size < 0)
    throw Error("epochs and batch_size must not be negative");
  if (!std::isfinite(options.clip_norm) || options.clip_norm < 0)
    throw Error("clip_norm must be a finite number above zero, or 0 for no limit");
  if (std::isnan(options.validation_split) || options.validation_split < 0 ||
      options.validation_split >= 1)
    throw Error("validation_split must be at least 0 and below 1");
  if (options.validation && options.validation_split > 0)
    throw Error("give validation or validation_split, not both");
  auto unlessZero = [](auto value) { return value ? std::optional(value) : std::nullopt; };
  Recipe recipe = {
      .epochs = options.epochs,
      .batchSize = chooseBatchSize(module, unlessZero(options.batch_size), Wording::ofLibrary()),
      .shuffle = options.shuffle != 0,
      .seed = options.seed,
      .cosineSchedule = options.cosine_schedule != 0,
      .maxGradientNorm = unlessZero(options.clip_norm),
      .validationShare = options.validation_split,
      .labels = labelOptionsOf(options.loss, options.first_class),
      .warmUpEpochs = options.warmup_epochs};
  recipe.labels.smoothing = options.label_smoothing;
  recipe.check();
  return recipe;
}

/// Passes the trainer's news on to the functions among the options.
class Callbacks : public TrainingHost {
public:
  explicit Callbacks(const tcc_fit_options &options) : options(options) {}

  void warn(const std::string &message) override {
    send({.event = TCC_FIT_WARNING, .warning = message.c_str()});
  }

  bool wantsStop() override { return stopped; }

  void update(Optimizer &optimizer) override {
    if (!options.update)
      return optimizer.step();
    if (const tcc_status status = options.update(options.context))
      throw Failure(status, "the function that updates the weights failed");
  }

  void finishedStep(const Progress &progress) override {
    const OwnedMetrics training(progress.position, progress.scores, *objective);
    send({nullptr, TCC_FIT_STEP, progress.epochs + 1, progress.samples, &training});
  }

  void validated(int64_t done, int64_t total) override { validationSamples = total; }

  void finishedEpoch(const Progress &progress, const Scores &trained,
                     const std::optional<Scores> &validated) override {
    const OwnedMetrics training(progress.samples, trained, *objective),
        validation(validationSamples, validated.value_or(Scores()), *objective);
    send({nullptr, TCC_FIT_EPOCH, progress.epochs, progress.samples, &training,
          validated ? &validation : nullptr});
  }

  /// Set before the first step.
  const Objective *objective = nullptr;

private:
  void send(tcc_fit_report report) {
    report.context = options.context;
    stopped = stopped || (options.report && options.report(&report));
  }

  tcc_fit_options options;
  int64_t validationSamples = 0;
  bool stopped = false;
};

} // namespace

tcc_status tcc_fit(tcc_module *handle, tcc_optimizer *optimizer, const tcc_dataset *dataset,
                   const tcc_fit_options *given) {
  return guard([&] {
    Module &module = unwrap(handle);
    if (!required(optimizer, "optimizer")->optimizer.updates(module))
      throw Error("the optimizer was made for another module");
    const tcc_fit_options options = readOptions(given, TCC_FIT_DEFAULTS);
    const SampleLayout layout = layoutOf(module);
    const Dataset data = required(dataset, "dataset")->forLayout(layout);
    std::optional<Dataset> validation;
    if (options.validation)
      validation = options.validation->forLayout(layout);

    Callbacks callbacks(options);
    Trainer trainer(module, optimizer->optimizer, data, validation ? &*validation : nullptr,
                    recipeOf(options, module), callbacks);
    callbacks.objective = &trainer.objective;
    trainer.run();
  });
}

tcc_status tcc_choose_loss(tcc_module *handle, const tcc_dataset *dataset,
                           const tcc_evaluate_options *options, tcc_loss_kind *loss) {
  return guard([&] {
    Module &module = unwrap(handle);
    const Dataset data = required(dataset, "dataset")->forLayout(layoutOf(module));
    *required(loss, "loss") =
        tcc_loss_kind(chooseTrainingObjective(module, data, labelOptionsOf(options)).loss);
  });
}

tcc_status tcc_epoch_order(uint64_t seed, int64_t epoch, int64_t *order, int64_t count) {
  return guard([&] {
    if (epoch < 1 || count < 0)
      throw Error("the epoch must be at least 1, and the count at least 0");
    const std::span<int64_t> samples(requiredArray(order, count, "order"), count);
    std::iota(samples.begin(), samples.end(), 0);
    shuffleForEpoch(samples, seed, epoch - 1);
  });
}

tcc_status tcc_compute_gradients(tcc_module *handle, const tcc_dataset *dataset,
                                 const tcc_evaluate_options *options, tcc_metrics **out) {
  return create(out, [&] {
    Module &module = unwrap(handle);
    const SampleLayout layout = layoutOf(module);
    const Dataset data = required(dataset, "dataset")->forLayout(layout);
    if (data.size() % layout.fixedBatch.value_or(1))
      throw Error(
          "the model's samples depend on each other, so their number must be a multiple of " +
          std::to_string(trainingCallSize(module)));
    const Objective objective = chooseTrainingObjective(module, data, labelOptionsOf(options));
    Scores scores;
    BatchGradients(module, data, objective)
        .compute(consecutive(0, data.size()), BatchGradients::Of::Sum, scores);
    return new OwnedMetrics(data.size(), scores, objective);
  });
}
