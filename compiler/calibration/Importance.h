#pragma once

#include "compiler/calibration/CalibrationData.h"
#include "compiler/calibration/ProbeCompiler.h"

namespace tcc {

/// Runs `simplified`, a simplified copy of `module`, on the samples. Gives the products of `module`
/// the mean square of each of their input channels, as `importanceAttr`. Throws `Error`.
void markImportance(mlir::ModuleOp module, const ModelGraphs &simplified, CalibrationData &data,
                    HostCompiler compile);

} // namespace tcc
