#pragma once

#include "compiler/translate/StateMemory.h"

namespace tcc {

/// Reads a plan whose memory and tasks are settled. Its weights go into `blob`, but their elements
/// stay in the module's context.
Plan readPlan(PlanOp op, int64_t batch, WeightsBlob &blob, const StateMemory &state);
Training readTrainingPlan(PlanOp op, const TrainingSignature &signature, WeightsBlob &blob);

} // namespace tcc
