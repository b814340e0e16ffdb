#pragma once

#include "compiler/calibration/CalibrationData.h"
#include "compiler/calibration/ProbeCompiler.h"
#include "compiler/precision/Lower.h"

namespace tcc {

/// Chooses the layers of a simplified model that go to a lower precision, and how. `data` may be
/// null for bf16, and the report then has no errors. Throws `Error`.
std::pair<PrecisionPlan, PrecisionReport> planPrecision(const ModelGraphs &model,
                                                        const PrecisionOptions &options,
                                                        CalibrationData *data,
                                                        HostCompiler compile);

} // namespace tcc
