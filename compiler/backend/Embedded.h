#pragma once

#include "compiler/target/Architecture.h"

/// Parts of the runtime that the build puts into the compiler.
namespace tcc::embedded {

/// Empty if the build found no C library headers for the architecture.
std::string_view coreBitcode(const Architecture &architecture);
std::string_view typesHeader();
std::string_view modelHeader();

} // namespace tcc::embedded
