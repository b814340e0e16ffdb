#pragma once

#include "compiler/target/Target.h"

/// Parts of the runtime that the build puts into the compiler.
namespace tcc::embedded {

/// Empty if the build found no C library headers for the platform.
std::string_view coreBitcode(const Platform &platform);
/// An object with the few functions of wasi-libc that the core calls.
std::string_view wasmLibc();
std::string_view typesHeader();
std::string_view modelHeader();
std::string_view javaScript();
std::string_view typeScript();

} // namespace tcc::embedded
