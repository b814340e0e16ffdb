#pragma once

#include "compiler/driver/Options.h"

namespace tcc {

/// Whether a model file has layers in training mode. False if it cannot be imported.
bool isExportedForTraining(const std::string &model, const CompileOptions &options);

} // namespace tcc
