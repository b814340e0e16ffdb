#pragma once

#include "compiler/frontend/Batches.h"
#include "compiler/frontend/TrainingOptions.h"

namespace tcc {

/// Adds the function `trainingEntry`, a forward and a backward pass, to a model that has been
/// imported from `path`. `exact` is as for `tcc-limit-liberties`. Throws `Error`.
void addTrainingStep(ModelGraphs &model, const std::string &path, const ImportOptions &options,
                     const TrainingStepOptions &training, bool exact);

} // namespace tcc
