#include "compiler/codegen/Target.h"

#include "compiler/codegen/CpuFeatures.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

namespace tcc {
namespace {

using FeatureSet = llvm::StringSet<>;

constexpr std::string_view host = "host";

FeatureSet featuresOf(const std::string &cpu, std::string_view option) {
  FeatureSet features;
  if (cpu == host) {
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      if (feature.second)
        features.insert(feature.first());
    return features;
  }
  if (llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) == llvm::X86::CK_None)
    throw Error(std::string(option) + " " + quote(cpu) +
                " is not a known processor; use host, x86-64-v2, x86-64-v3, x86-64-v4, or one LLVM "
                "name such as skylake or znver4");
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

/// Virtual machines report no size, or absurd ones.
int64_t hostCache(int name, int64_t fallback) {
  int64_t bytes = sysconf(name);
  return bytes >= fallback / 4 && bytes <= fallback * 8 ? bytes : fallback;
}

Machine describeMachine(const std::string &cpu, const FeatureSet &features) {
  Machine machine;
  if (hasAvx512(features)) {
    machine.vectorBytes = 64;
    machine.vectorRegisters = 32;
    machine.hasMaskedStores = true;
    machine.l2Bytes = 1 << 20;
  } else if (features.contains("avx")) {
    machine.vectorBytes = 32;
  }
  if (cpu == host) {
    machine.l1Bytes = hostCache(_SC_LEVEL1_DCACHE_SIZE, machine.l1Bytes);
    machine.l2Bytes = hostCache(_SC_LEVEL2_CACHE_SIZE, machine.l2Bytes);
  }
  return machine;
}

} // namespace

Target resolveTarget(const std::string &cpu, const std::string &tune) {
  FeatureSet features = featuresOf(cpu, "--cpu");
  if (!features.contains("sse4.2") || !features.contains("popcnt"))
    throw Error("--cpu " + quote(cpu) +
                " lacks SSE4.2; the oldest processors that tcc supports are x86-64-v2");

  Target target;
  target.triple = "x86_64-unknown-linux-gnu";
  target.cpu = cpu == host ? llvm::sys::getHostCPUName().str() : cpu;
  target.features = usableFeatures(features);
  target.machine = tune.empty() ? describeMachine(cpu, features)
                                : describeMachine(tune, featuresOf(tune, "--tune"));
  // Without the instruction, a fused multiply-add would be a call into libm.
  target.machine.hasFma = features.contains("fma");
  target.machine.hasInt8Dot = features.contains(hasAvx512(features) ? "avx512vnni" : "avxvnni");
  target.machine.hasBf16Dot = hasAvx512(features) && features.contains("avx512bf16");
  return target;
}

} // namespace tcc
