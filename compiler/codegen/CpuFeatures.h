#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tcc {

/// An x86 extension that generated code may use, and where CPUID reports it. Code is generated for
/// plain x86-64 plus features from this list alone, so the check at run time misses none.
struct CpuFeature {
  enum Register { Eax, Ebx, Ecx, Edx };

  /// LLVM's name.
  std::string_view name;
  uint32_t leaf;
  uint32_t subleaf;
  Register reg;
  int bit;
  /// The bits of XCR0 that the extension's registers need.
  uint32_t savedState = 0;
};

/// Those that users know best come first, since a message names the first that is missing.
std::span<const CpuFeature> cpuFeatures();

} // namespace tcc
