#pragma once

#include "compiler/driver/Batches.h"
#include "compiler/driver/CalibrationData.h"

namespace tcc {

/// Rewrites an imported model for `options.precision`, and may add to its warnings. The report has
/// errors only if there is calibration data. Throws `Error`.
PrecisionReport lowerPrecision(BatchedModel &model, const CompileOptions &options);

} // namespace tcc
