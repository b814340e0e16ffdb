#pragma once

#include "runtime/image/Augmentation.h"
#include "runtime/training/Trainer.h"
#include "tools/tcc/Command.h"

namespace tcc {

OptionGroup recipeOptions();
OptionGroup validationOptions();

/// These throw `UsageError`. Without --batch-size, the recipe has the default for a model file.
Optimizer::Options readOptimizer(const Arguments &arguments);
Augmentation readAugmentation(const Arguments &arguments);
Recipe readRecipe(const Arguments &arguments);

} // namespace tcc
