#pragma once

#include "compiler/target/Target.h"

namespace tcc {

/// Links `objects` in process, into a shared library or else into one relocatable object, and
/// returns its bytes. Either way they may refer to nothing but `libcFunctions`. Throws `Error`.
std::string linkObjects(const std::vector<std::string> &objects,
                        const std::vector<std::string> &libcFunctions, const Target &target,
                        bool shared);

} // namespace tcc
