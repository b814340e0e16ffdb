#pragma once

#include "compiler/driver/Options.h"
#include "runtime/module/Module.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// Makes the first extent of the inputs a run-time batch, if the model file fixes it at another
/// size than `options.trainingBatch`. Returns whether that changed `options`.
bool freeBatch(const std::string &model, CompileOptions &options);

/// The module of the library that is the first operand, or of the model file that it is, with the
/// layers of --freeze frozen.
std::shared_ptr<Module> openModule(const Arguments &arguments, int64_t batchSize);

} // namespace tcc
