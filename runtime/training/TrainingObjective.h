#pragma once

#include "runtime/module/Module.h"
#include "runtime/training/Objective.h"

namespace tcc {

/// The objective that trains a module's first output. Training cannot change its loss on the way,
/// so this finds out beforehand whether the module gives logits.
Objective chooseTrainingObjective(Module &module, const Dataset &data, const LabelOptions &options);

} // namespace tcc
