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

std::optional<System> systemOf(const llvm::Triple &triple, bool isBare) {
  llvm::StringRef environment = triple.getEnvironmentName();
  if (triple.isWasm())
    return System::Wasm;
  if (triple.isWindowsMSVCEnvironment() || triple.isWindowsGNUEnvironment())
    return System::Windows;
  if ((triple.isOSLinux() || isBare) && (environment.empty() || environment == "gnu"))
    return System::Linux;
  return std::nullopt;
}

bool runsHere(const Architecture &architecture) {
  return &architecture == Platform::of("").architecture;
}

void checkCpu(const std::string &cpu, std::string_view option, const Architecture &architecture) {
  if (cpu == hostCpu ? runsHere(architecture) : architecture.hasCpu(cpu))
    return;
  std::string subject = std::string(option) + " " + quote(cpu);
  if (cpu == hostCpu)
    throw Error(subject + " is this machine's processor, but --target names another architecture");
  for (const Platform &other : allPlatforms())
    if (other.architecture->hasCpu(cpu))
      throw Error(subject + " is " + std::string(other.architecture->names().prose) +
                  " processor, which needs --target " + other.name);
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
  static const std::array all = {&x86Architecture(), &aarch64Architecture(), &wasmArchitecture()};
  return all;
}

std::span<const Platform> allPlatforms() {
  static const Platform all[] = {
      {&x86Architecture(), System::Linux, "x86_64-linux-gnu", "x86_64-unknown-linux-gnu",
       "libc6-dev-amd64-cross"},
      {&aarch64Architecture(), System::Linux, "aarch64-linux-gnu", "aarch64-unknown-linux-gnu",
       "libc6-dev-arm64-cross"},
      // MinGW's objects suit Microsoft's linker too, and ask less of the C library than its own.
      {&x86Architecture(), System::Windows, "x86_64-windows", "x86_64-w64-windows-gnu",
       "mingw-w64-x86-64-dev"},
      {&wasmArchitecture(), System::Wasm, "wasm32", "wasm32-unknown-wasip1",
       "wasi-libc and libclang-rt-22-dev-wasm32"}};
  return all;
}

const Platform &Platform::of(const std::string &text) {
  llvm::Triple triple(llvm::Triple::normalize(text.empty() ? llvm::sys::getProcessTriple() : text));
  std::optional<System> system = systemOf(triple, /*isBare=*/!llvm::StringRef(text).contains('-'));
  for (const Platform &platform : allPlatforms())
    if (platform.system == system && triple.getArch() == llvm::Triple(platform.triple).getArch())
      return platform;
  throw Error("--target " + quote(text) + " is not supported; use one of " +
              llvm::join(llvm::map_range(allPlatforms(), std::mem_fn(&Platform::name)), ", "));
}

Target resolveTarget(const std::string &cpu, const std::string &tune, const std::string &triple) {
  const Platform &platform = Platform::of(triple);
  const Architecture &architecture = *platform.architecture;
  checkCpu(cpu, "--cpu", architecture);
  if (!tune.empty())
    checkCpu(tune, "--tune", architecture);
  Target target{&platform, cpu == hostCpu ? llvm::sys::getHostCPUName().str() : cpu};
  const std::string &tuned = tune.empty() ? cpu : tune;
  architecture.describe(cpu, tuned, target);
  if (tuned == hostCpu) {
    target.machine.l1Bytes = hostCache(_SC_LEVEL1_DCACHE_SIZE, target.machine.l1Bytes);
    target.machine.l2Bytes = hostCache(_SC_LEVEL2_CACHE_SIZE, target.machine.l2Bytes);
  }
  return target;
}

std::vector<Target> resolveTargets(const TargetOptions &options) {
  const auto &[cpus, tune, triple, namesCpu] = options;
  const Platform &platform = Platform::of(triple);
  llvm::StringRef list = cpus;
  if (cpus == hostCpu && !(namesCpu ? runsHere(*platform.architecture) : platform.isThisMachine()))
    list = platform.architecture->names().portableCpus;
  std::vector<Target> targets;
  for (llvm::StringRef cpu : llvm::split(list, ',')) {
    if (cpu.trim().empty())
      throw Error("--cpu " + quote(cpus) + " has an empty name; put one comma between two names");
    Target target = resolveTarget(cpu.trim().str(), tune, triple);
    if (llvm::none_of(targets, [&](const Target &x) { return x.features == target.features; }))
      targets.insert(llvm::upper_bound(targets, target, ranksAbove), target);
  }
  if (platform.system == System::Wasm && targets.size() > 1)
    throw Error("--cpu takes one name for wasm32, since an engine refuses a whole module for one "
                "instruction that it lacks; compile a module for each");
  std::vector<Target> more = platform.architecture->withDotInstructions(targets.front());
  targets.insert(targets.begin(), more.begin(), more.end());
  return targets;
}

} // namespace tcc
