#pragma once

#include "runtime/module/Module.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// The module of the library that is the first operand, or of the model file that it is, with the
/// layers of --freeze frozen.
std::shared_ptr<Module> openModule(const Arguments &arguments, const std::string &path,
                                   int64_t batchSize);

} // namespace tcc
