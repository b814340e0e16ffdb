#pragma once

#include <string_view>

/// Parts of the runtime that the build puts into the compiler.
namespace tcc::embedded {

std::string_view coreBitcode();
std::string_view typesHeader();
std::string_view modelHeader();

} // namespace tcc::embedded
