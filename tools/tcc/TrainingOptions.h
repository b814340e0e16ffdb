#pragma once

#include "tools/tcc/Trainer.h"

namespace tcc {

OptionGroup recipeOptions();

/// Throws `UsageError`.
Recipe readRecipe(const Arguments &arguments);

} // namespace tcc
