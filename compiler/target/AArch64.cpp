#include "compiler/target/Architecture.h"

#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/AArch64TargetParser.h"

namespace tcc {
namespace {

class AArch64 : public Architecture {
  Names names() const override {
    return {"an Arm", "generic", "generic",
            "generic, or an LLVM name such as cortex-a72 or neoverse-n1"};
  }

  bool hasCpu(const std::string &cpu) const override {
    return llvm::AArch64::parseCpu(cpu).has_value();
  }

  /// Every processor has NEON, and the code needs nothing beyond it, so the names only tune.
  void describe(const std::string &, const std::string &, Target &target) const override {
    target.features = "+neon";
    // NEON has short offsets and multiplies by a lane of a register, of which LLVM loads several
    // ahead. It also pairs the loads of neighbouring steps, and so spills sooner.
    target.machine = {.vectorRegisters = 32,
                      .hasFma = true,
                      .widensHalves = true,
                      .mostTileRows = 8,
                      .registersLoadedAhead = 3,
                      .updatesPerIteration = 40};
  }

  std::vector<Target> withDotInstructions(const Target &plain) const override {
    auto extend = [](Target target, std::initializer_list<const char *> names) {
      for (std::string name : names) {
        target.cpu += "+" + name;
        target.features += ",+" + name;
      }
      target.machine.hasInt8Dot = target.machine.hasArmDots = target.onlyAddsDots = true;
      return target;
    };
    Target mixed = extend(plain, {"dotprod", "i8mm", "bf16"}),
           onlySigned = extend(plain, {"dotprod"});
    mixed.machine.hasBf16Dot = onlySigned.machine.hasOnlySignedDot = true;
    return {mixed, onlySigned};
  }

  std::span<const CpuFeature> optionalFeatures() const override {
    constexpr uint32_t hwcap = 16, hwcap2 = 26;
    static constexpr CpuFeature features[] = {{.name = "dotprod", .leaf = hwcap, .bit = 20},
                                              {.name = "i8mm", .leaf = hwcap2, .bit = 13},
                                              {.name = "bf16", .leaf = hwcap2, .bit = 14}};
    return features;
  }

  void initializeLlvm() const override {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
  }
};

} // namespace

const Architecture &aarch64Architecture() {
  static const AArch64 architecture;
  return architecture;
}

} // namespace tcc
