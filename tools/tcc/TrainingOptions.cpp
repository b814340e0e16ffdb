#include "tools/tcc/TrainingOptions.h"

#include "tools/tcc/SampleOptions.h"

namespace tcc {
namespace {

double readValidationShare(const Arguments &arguments) {
  const double share = arguments.number("--validation-split", 0);
  if (share < 0 || share >= 1)
    throw UsageError("--validation-split must be at least 0 and below 1");
  if (share > 0 && arguments.has("--validation"))
    throw UsageError("give --validation or --validation-split, not both");
  if (arguments.has("--validation-labels") && !arguments.has("--validation"))
    throw UsageError("--validation-labels needs --validation");
  if (arguments.has("--keep-best") && share == 0 && !arguments.has("--validation"))
    throw UsageError("--keep-best needs --validation or --validation-split");
  return share;
}

Optimizer::Options readUncheckedOptimizer(const Arguments &arguments) {
  enum { Sgd, Adam, AdamW };
  const size_t kind = arguments.choice("--optimizer", {"sgd", "adam", "adamw"});
  const double rate = arguments.number("--lr", kind == Sgd ? 0.01 : 0.001);
  const double decay = arguments.number("--weight-decay", kind == AdamW ? 0.01 : 0);
  if (kind == Sgd) {
    tcc_sgd_options sgd = TCC_SGD_DEFAULTS;
    sgd.learning_rate = rate;
    sgd.weight_decay = decay;
    sgd.momentum = arguments.number("--momentum", 0);
    sgd.nesterov = arguments.has("--nesterov");
    return sgd;
  }
  for (const char *option : {"--momentum", "--nesterov"})
    if (arguments.has(option))
      throw UsageError(std::string(option) + " applies only to --optimizer sgd");
  tcc_adam_options adam = TCC_ADAM_DEFAULTS;
  adam.learning_rate = rate;
  adam.weight_decay = decay;
  adam.decoupled_weight_decay = kind == AdamW;
  return adam;
}

} // namespace

OptionGroup recipeOptions() {
  return {
      "Training",
      {{"--epochs", "N", "passes over the samples, in all (default: 1)"},
       {"--batch-size", "N", "samples in a step (default: 32, or what a library was compiled for)"},
       {"--optimizer", "KIND", "sgd (default), adam or adamw"},
       {"--lr", "RATE", "the learning rate (default: 0.01 for sgd, otherwise 0.001)"},
       {"--lr-schedule", "KIND", "constant (default), or cosine, which falls to 0 at the end"},
       {"--warmup-epochs", "E", "raise the rate from 0 over this many epochs first, such as 0.5"},
       {"--label-smoothing", "S", "spread this share of each label over all classes"},
       {"--momentum", "M", "for sgd (default: 0)"},
       {"--nesterov", "", "use Nesterov's momentum"},
       {"--weight-decay", "W", "default: 0.01 for adamw, otherwise 0"},
       {"--clip-norm", "NORM", "scale each step's gradients down to at most this L2 norm"},
       {"--freeze", "GLOB", "leave these parameters or layers as they are", "",
        /*repeatable=*/true},
       {"--no-shuffle", "", "take the samples in their order"},
       {"--seed", "N", "decides the order, the split, dropout, crops and a new head (default: 0)"},
       {"--new-head", "", "replace the last layer by one for the classes of INPUT"},
       {"--random-crop", "AREA",
        "train on crops of at least this share of each image, such as 0.08"},
       {"--random-flip", "", "mirror half of the images that are trained on"}}};
}

Augmentation readAugmentation(const Arguments &arguments) {
  Augmentation augmentation{.flips = arguments.has("--random-flip")};
  if (arguments.has("--random-crop"))
    augmentation.leastArea = arguments.number("--random-crop", 1);
  if (const double area = augmentation.leastArea.value_or(1); area <= 0 || area > 1)
    throw UsageError("--random-crop must be above 0 and at most 1");
  return augmentation;
}

OptionGroup validationOptions() {
  return {"Validation after each epoch",
          {{"--validation", "INPUT", "samples that are not trained on"},
           {"--validation-labels", "Y", "their labels"},
           {"--validation-split", "SHARE", "or hold back this share of INPUT, such as 0.1"},
           {"--keep-best", "", "leave the best epoch in OUT, and not the last"}}};
}

Optimizer::Options readOptimizer(const Arguments &arguments) {
  const Optimizer::Options options = readUncheckedOptimizer(arguments);
  asUsage([&] { Optimizer::check(options); });
  return options;
}

Recipe readRecipe(const Arguments &arguments) {
  Recipe recipe = {.epochs = arguments.integer("--epochs", 1, 1, INT32_MAX),
                   .batchSize = arguments.integer("--batch-size", defaultBatchSize, 1, 1 << 20),
                   .shuffle = !arguments.has("--no-shuffle"),
                   .seed = uint64_t(arguments.integer("--seed", 0, 0, INT64_MAX)),
                   .cosineSchedule =
                       arguments.choice("--lr-schedule", {"constant", "cosine"}) == 1};
  if (arguments.has("--clip-norm"))
    recipe.maxGradientNorm = arguments.number("--clip-norm", 0);
  if (recipe.maxGradientNorm.value_or(1) <= 0)
    throw UsageError("--clip-norm must be above zero");
  recipe.labels = readLabelOptions(arguments);
  recipe.validationShare = readValidationShare(arguments);
  recipe.labels.smoothing = arguments.number("--label-smoothing", 0);
  recipe.warmUpEpochs = arguments.number("--warmup-epochs", 0);
  asUsage([&] { recipe.check(); });
  return recipe;
}

} // namespace tcc
