#pragma once

#include "compiler/driver/Options.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// Reads `--precision`, `--calibration` and `--keep-float`. `arguments` must outlive `options`.
void readPrecisionOptions(const Arguments &arguments, CompileOptions &options);

} // namespace tcc
