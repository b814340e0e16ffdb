#include "compiler/codegen/Target.h"

#include "compiler/codegen/CpuFeatures.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

namespace tcc {
namespace {

using FeatureSet = llvm::StringSet<>;

constexpr std::string_view host = "host";

constexpr std::string_view x86Triple = "x86_64-unknown-linux-gnu";
constexpr std::string_view armTriple = "aarch64-unknown-linux-gnu";

/// Takes the usual spellings, down to the architecture alone.
std::string canonicalTriple(const std::string &text) {
  if (text.empty())
    return std::string(llvm::Triple(llvm::sys::getProcessTriple()).isAArch64() ? armTriple
                                                                               : x86Triple);
  llvm::Triple triple(llvm::Triple::normalize(text));
  bool isLinux = triple.isOSLinux() || !llvm::StringRef(text).contains('-');
  bool hasGlibc = triple.getEnvironmentName().empty() || triple.getEnvironmentName() == "gnu";
  if (isLinux && hasGlibc && triple.getArch() == llvm::Triple::x86_64)
    return std::string(x86Triple);
  if (isLinux && hasGlibc && triple.getArch() == llvm::Triple::aarch64)
    return std::string(armTriple);
  throw Error("--target " + quote(text) +
              " is not supported; use x86_64-linux-gnu or aarch64-linux-gnu");
}

bool isX86Cpu(const std::string &cpu) {
  return llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) != llvm::X86::CK_None;
}

bool isArmCpu(const std::string &cpu) { return llvm::AArch64::parseCpu(cpu).has_value(); }

void checkCpu(const std::string &cpu, std::string_view option, const std::string &triple) {
  bool arm = triple == armTriple;
  if (cpu == host ? triple == canonicalTriple("") : arm ? isArmCpu(cpu) : isX86Cpu(cpu))
    return;
  std::string subject = std::string(option) + " " + quote(cpu);
  if (cpu == host)
    throw Error(subject + " is this machine's processor, but --target names another architecture");
  if (arm ? isX86Cpu(cpu) : isArmCpu(cpu))
    throw Error(subject + (arm ? " is an x86-64 processor, which needs --target x86_64-linux-gnu"
                               : " is an Arm processor, which needs --target aarch64-linux-gnu"));
  throw Error(subject + " is not a known processor; use " +
              (arm ? "generic, or an LLVM name such as cortex-a72 or neoverse-n1"
                   : "host, x86-64-v2, x86-64-v3, x86-64-v4, or an LLVM name such as skylake or "
                     "znver4"));
}

std::string nameOf(const std::string &cpu) {
  return cpu == host ? llvm::sys::getHostCPUName().str() : cpu;
}

FeatureSet featuresOf(const std::string &cpu) {
  FeatureSet features;
  if (cpu == host) {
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

/// Virtual machines report no size, or absurd ones.
int64_t hostCache(int name, int64_t fallback) {
  int64_t bytes = sysconf(name);
  return bytes >= fallback / 4 && bytes <= fallback * 8 ? bytes : fallback;
}

Machine withCachesOf(const std::string &cpu, Machine machine) {
  if (cpu == host) {
    machine.l1Bytes = hostCache(_SC_LEVEL1_DCACHE_SIZE, machine.l1Bytes);
    machine.l2Bytes = hostCache(_SC_LEVEL2_CACHE_SIZE, machine.l2Bytes);
  }
  return machine;
}

Machine describeX86(const std::string &cpu) {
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
  return withCachesOf(cpu, machine);
}

/// Every AArch64 processor has NEON, and the code uses nothing beyond it, so the name only tunes.
Target armTarget(const std::string &cpu, const std::string &tune) {
  Machine neon{.vectorRegisters = 32, .hasFma = true, .isArm = true};
  return {std::string(armTriple), nameOf(cpu), "+neon", withCachesOf(tune, neon)};
}

Target x86Target(const std::string &cpu, const std::string &tune) {
  FeatureSet features = featuresOf(cpu);
  if (!features.contains("sse4.2") || !features.contains("popcnt"))
    throw Error("--cpu " + quote(cpu) +
                " lacks SSE4.2; the oldest processors that tcc supports are x86-64-v2");

  Target target{std::string(x86Triple), nameOf(cpu), usableFeatures(features), describeX86(tune)};
  // Without the instruction, a fused multiply-add would be a call into libm.
  target.machine.hasFma = features.contains("fma");
  target.machine.hasInt8Dot = features.contains(hasAvx512(features) ? "avx512vnni" : "avxvnni");
  target.machine.hasBf16Dot = hasAvx512(features) && features.contains("avx512bf16");
  return target;
}

/// A processor that has all of another's features ranks above it.
bool ranksAbove(const Target &a, const Target &b) {
  auto rank = [](const Target &x) {
    return std::tuple(x.machine.vectorBytes, x.machine.hasFma, x.machine.hasInt8Dot,
                      llvm::count(x.features, '+'));
  };
  return rank(a) > rank(b);
}

} // namespace

Target resolveTarget(const std::string &cpu, const std::string &tune, const std::string &triple) {
  std::string canonical = canonicalTriple(triple);
  checkCpu(cpu, "--cpu", canonical);
  if (!tune.empty())
    checkCpu(tune, "--tune", canonical);
  return (canonical == armTriple ? armTarget : x86Target)(cpu, tune.empty() ? cpu : tune);
}

std::vector<Target> resolveTargets(const std::string &cpus, const std::string &tune,
                                   const std::string &triple) {
  llvm::StringRef list = cpus;
  if (cpus == host && canonicalTriple(triple) != canonicalTriple(""))
    list = canonicalTriple(triple) == armTriple ? "generic" : "x86-64-v2,x86-64-v3,x86-64-v4";
  std::vector<Target> targets;
  for (llvm::StringRef cpu : llvm::split(list, ',')) {
    if (cpu.trim().empty())
      throw Error("--cpu " + quote(cpus) + " has an empty name; put one comma between two names");
    Target target = resolveTarget(cpu.trim().str(), tune, triple);
    if (llvm::none_of(targets, [&](const Target &x) { return x.features == target.features; }))
      targets.insert(llvm::upper_bound(targets, target, ranksAbove), target);
  }
  return targets;
}

} // namespace tcc
