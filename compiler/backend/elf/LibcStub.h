#pragma once

#include "compiler/target/Target.h"

namespace tcc {

inline constexpr const char *libcName = "libc.so.6";

/// A shared library that stands in for glibc, so that linking needs no file of the system. It gives
/// each of `functions` its symbol version in glibc 2.34, the oldest that a model runs on.
std::string libcStub(const std::vector<std::string> &functions, const Target &target);

} // namespace tcc
