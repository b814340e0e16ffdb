#pragma once

#include "compiler/target/Target.h"

#include <span>
#include <string_view>

namespace tcc {

/// An extension that generated code may use, and where CPUID reports it. On Arm, `leaf` is an entry
/// of the auxiliary vector.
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

inline constexpr std::string_view hostCpu = "host";

/// All that the compiler needs to know about an instruction set.
class Architecture {
public:
  struct Names {
    /// As in a sentence, with its article.
    std::string_view prose;
    /// LLVM's processor with no optional features.
    std::string_view baselineCpu;
    /// A list for `--cpu` that suits every processor, and what to tell a user who names none.
    std::string_view portableCpus, cpuAdvice;
  };

  virtual ~Architecture() = default;

  virtual Names names() const = 0;
  virtual bool hasCpu(const std::string &cpu) const = 0;
  /// Sets the features that `cpu` allows, and the machine of `tune`. Throws `Error` if `cpu` is too
  /// old.
  virtual void describe(const std::string &cpu, const std::string &tune, Target &target) const = 0;
  /// Code uses the baseline and these features alone, so a check of them at run time misses none.
  /// Those that users know best come first, since a message names the first that is missing.
  virtual std::span<const CpuFeature> optionalFeatures() const { return {}; }
  /// Targets with further dot instructions that a model gets unasked, the most capable first.
  virtual std::vector<Target> withDotInstructions(const Target &) const { return {}; }
  /// Makes LLVM's code generator available. It is called once.
  virtual void initializeLlvm() const = 0;
};

const Architecture &x86Architecture();
const Architecture &aarch64Architecture();
const Architecture &wasmArchitecture();
std::span<const Architecture *const> allArchitectures();

} // namespace tcc
