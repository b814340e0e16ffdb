#include "compiler/target/Architecture.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace tcc {
namespace {

using FeatureSet = llvm::StringSet<>;

std::span<const CpuFeature> cpuFeatures() {
  using enum CpuFeature::Register;
  constexpr uint32_t ymm = 0x06, zmm = 0xe6, extended = 0x80000001;
  static constexpr CpuFeature features[] = {
      {"avx512f", 7, 0, Ebx, 16, zmm},
      {"avx2", 7, 0, Ebx, 5, ymm},
      {"avx", 1, 0, Ecx, 28, ymm},
      {"sse4.2", 1, 0, Ecx, 20},
      {"sse4.1", 1, 0, Ecx, 19},
      {"ssse3", 1, 0, Ecx, 9},
      {"sse3", 1, 0, Ecx, 0},
      {"popcnt", 1, 0, Ecx, 23},
      {"fma", 1, 0, Ecx, 12, ymm},
      {"f16c", 1, 0, Ecx, 29, ymm},
      {"movbe", 1, 0, Ecx, 22},
      {"bmi", 7, 0, Ebx, 3},
      {"bmi2", 7, 0, Ebx, 8},
      {"lzcnt", extended, 0, Ecx, 5},
      {"avx512dq", 7, 0, Ebx, 17, zmm},
      {"avx512cd", 7, 0, Ebx, 28, zmm},
      {"avx512bw", 7, 0, Ebx, 30, zmm},
      {"avx512vl", 7, 0, Ebx, 31, zmm},
      {"avx512vnni", 7, 0, Ecx, 11, zmm},
      {"avx512bf16", 7, 1, Eax, 5, zmm},
      {"avxvnni", 7, 1, Eax, 4, ymm},
  };
  return features;
}

FeatureSet featuresOf(const std::string &cpu) {
  FeatureSet features;
  if (cpu == hostCpu) {
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      if (feature.second)
        features.insert(feature.first());
    return features;
  }
  llvm::SmallVector<llvm::StringRef> names;
  llvm::X86::getFeaturesForCPU(cpu, names);
  // LLVM lists AVX2 for a processor, say, and leaves AVX implied.
  llvm::StringMap<bool> implied;
  for (llvm::StringRef name : names)
    llvm::X86::updateImpliedFeatures(name, /*Enabled=*/true, implied);
  features.insert_range(names);
  features.insert_range(implied.keys());
  return features;
}

/// Xeon Phi has AVX-512 without its byte and 256-bit forms, and is treated as AVX2.
bool hasAvx512(const FeatureSet &features) {
  return features.contains("avx512vl") && features.contains("avx512bw") &&
         features.contains("avx512dq");
}

std::string usableFeatures(const FeatureSet &features) {
  std::string list;
  for (const CpuFeature &feature : cpuFeatures())
    if (features.contains(feature.name) &&
        (hasAvx512(features) || !feature.name.starts_with("avx512")))
      list += (list.empty() ? "+" : ",+") + std::string(feature.name);
  return list;
}

Machine machineOf(const std::string &cpu) {
  FeatureSet features = featuresOf(cpu);
  Machine machine;
  if (hasAvx512(features)) {
    machine.vectorBytes = 64;
    machine.vectorRegisters = 32;
    machine.hasMaskedStores = true;
    machine.l2Bytes = 1 << 20;
  } else if (features.contains("avx")) {
    machine.vectorBytes = 32;
  }
  return machine;
}

class X86 : public Architecture {
  Names names() const override {
    return {"an x86-64", "x86-64", "x86-64-v2,x86-64-v3,x86-64-v4",
            "host, x86-64-v2, x86-64-v3, x86-64-v4, or an LLVM name such as skylake or znver4"};
  }

  bool hasCpu(const std::string &cpu) const override {
    return llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) != llvm::X86::CK_None;
  }

  void describe(const std::string &cpu, const std::string &tune, Target &target) const override {
    FeatureSet features = featuresOf(cpu);
    if (!features.contains("sse4.2") || !features.contains("popcnt"))
      throw Error("--cpu " + quote(cpu) +
                  " lacks SSE4.2; the oldest processors that tcc supports are x86-64-v2");

    target.features = usableFeatures(features);
    target.machine = machineOf(tune);
    // Without the instruction, a fused multiply-add would be a call into libm.
    target.machine.hasFma = features.contains("fma");
    target.machine.hasInt8Dot = features.contains(hasAvx512(features) ? "avx512vnni" : "avxvnni");
    target.machine.hasBf16Dot = hasAvx512(features) && features.contains("avx512bf16");
    target.machine.shortDotBytes = hasAvx512(features) ? 64 : features.contains("avx2") ? 32 : 16;
    target.machine.widensHalves = features.contains("f16c");
  }

  std::span<const CpuFeature> optionalFeatures() const override { return cpuFeatures(); }

  void initializeLlvm() const override {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
  }
};

} // namespace

const Architecture &x86Architecture() {
  static const X86 architecture;
  return architecture;
}

} // namespace tcc
