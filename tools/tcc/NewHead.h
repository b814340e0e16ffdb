#pragma once

#include "tools/tcc/Command.h"

namespace tcc {

/// Writes a copy of MODEL whose last layer has new weights, for as many classes as INPUT has.
void writeWithNewHead(const Arguments &arguments, uint64_t seed, const std::string &path);

} // namespace tcc
