#pragma once

#include "runtime/io/Hints.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// Gives the arguments the options that their MODEL remembers and they lack, and returns its class
/// names.
std::vector<std::string> takeHints(Arguments &arguments);

/// What a model that is trained with these arguments should remember.
Hints hintsFrom(const Arguments &arguments, std::vector<std::string> classes);

} // namespace tcc
