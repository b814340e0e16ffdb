#include "compiler/target/Target.h"

#include "compiler/target/Architecture.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <unistd.h>

namespace tcc {
namespace {

std::string shortTriple(const Architecture *architecture) {
  return std::string(architecture->names().triple) + "-linux-gnu";
}

/// Takes the usual spellings of a triple, down to the architecture alone. Empty is this machine's.
const Architecture &architectureOf(const std::string &text) {
  llvm::Triple triple(llvm::Triple::normalize(text.empty() ? llvm::sys::getProcessTriple() : text));
  bool isLinux = triple.isOSLinux() || !llvm::StringRef(text).contains('-');
  bool hasGlibc = triple.getEnvironmentName().empty() || triple.getEnvironmentName() == "gnu";
  for (const Architecture *architecture : allArchitectures())
    if (isLinux && hasGlibc &&
        triple.getArch() == llvm::Triple(shortTriple(architecture)).getArch())
      return *architecture;
  throw Error("--target " + quote(text) + " is not supported; use " +
              llvm::join(llvm::map_range(allArchitectures(), shortTriple), " or "));
}

void checkCpu(const std::string &cpu, std::string_view option, const Architecture &architecture) {
  if (cpu == hostCpu ? &architecture == &architectureOf("") : architecture.hasCpu(cpu))
    return;
  std::string subject = std::string(option) + " " + quote(cpu);
  if (cpu == hostCpu)
    throw Error(subject + " is this machine's processor, but --target names another architecture");
  for (const Architecture *other : allArchitectures())
    if (other->hasCpu(cpu))
      throw Error(subject + " is an " + std::string(other->names().prose) +
                  " processor, which needs --target " + shortTriple(other));
  throw Error(subject + " is not a known processor; use " +
              std::string(architecture.names().cpuAdvice));
}

/// Virtual machines report no size, or absurd ones.
int64_t hostCache(int name, int64_t fallback) {
  int64_t bytes = sysconf(name);
  return bytes >= fallback / 4 && bytes <= fallback * 8 ? bytes : fallback;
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

std::span<const Architecture *const> allArchitectures() {
  static const std::array all = {&x86Architecture(), &aarch64Architecture()};
  return all;
}

Target resolveTarget(const std::string &cpu, const std::string &tune, const std::string &triple) {
  const Architecture &architecture = architectureOf(triple);
  checkCpu(cpu, "--cpu", architecture);
  if (!tune.empty())
    checkCpu(tune, "--tune", architecture);
  Target target{&architecture, std::string(architecture.names().triple) + "-unknown-linux-gnu",
                cpu == hostCpu ? llvm::sys::getHostCPUName().str() : cpu};
  const std::string &tuned = tune.empty() ? cpu : tune;
  architecture.describe(cpu, tuned, target);
  if (tuned == hostCpu) {
    target.machine.l1Bytes = hostCache(_SC_LEVEL1_DCACHE_SIZE, target.machine.l1Bytes);
    target.machine.l2Bytes = hostCache(_SC_LEVEL2_CACHE_SIZE, target.machine.l2Bytes);
  }
  return target;
}

std::vector<Target> resolveTargets(const TargetOptions &options) {
  const auto &[cpus, tune, triple] = options;
  llvm::StringRef list = cpus;
  if (cpus == hostCpu && &architectureOf(triple) != &architectureOf(""))
    list = architectureOf(triple).names().portableCpus;
  std::vector<Target> targets;
  for (llvm::StringRef cpu : llvm::split(list, ',')) {
    if (cpu.trim().empty())
      throw Error("--cpu " + quote(cpus) + " has an empty name; put one comma between two names");
    Target target = resolveTarget(cpu.trim().str(), tune, triple);
    if (llvm::none_of(targets, [&](const Target &x) { return x.features == target.features; }))
      targets.insert(llvm::upper_bound(targets, target, ranksAbove), target);
  }
  std::vector<Target> more = targets.front().architecture->withDotInstructions(targets.front());
  targets.insert(targets.begin(), more.begin(), more.end());
  return targets;
}

} // namespace tcc
