#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tcc {

class Architecture;

/// What the cost model knows about a processor.
struct Machine {
  int64_t vectorBytes = 16;
  int64_t vectorRegisters = 16;
  bool hasFma = false;
  /// Whether a store of some of a vector's lanes is as cheap as a whole one.
  bool hasMaskedStores = false;
  /// Whether one instruction adds four products of bytes, or two of bf16 values, to each lane.
  bool hasInt8Dot = false;
  bool hasBf16Dot = false;
  /// Whether those instructions are Arm's, and whether that for bytes takes only signed ones.
  bool hasArmDots = false;
  bool hasOnlySignedDot = false;
  /// The widest vector, if any, in which one instruction adds two products of bytes to each 16
  /// bits.
  int64_t shortDotBytes = 0;
  /// Whether an instruction widens f16 values.
  bool widensHalves = false;
  /// The most rows of a register tile, beyond which each would cost an address of its own.
  int64_t mostTileRows = 16;
  /// Registers that LLVM fills ahead of a tile's multiplications.
  int64_t registersLoadedAhead = 0;
  /// How many updates of accumulators one iteration of a loop can hold before LLVM spills them.
  int64_t updatesPerIteration = 48;
  int64_t l1Bytes = 32 << 10;
  int64_t l2Bytes = 512 << 10;
};

enum class System { Linux, Windows, Wasm };

/// What `--target` chooses.
struct Platform {
  const Architecture *architecture;
  System system;
  /// As users give it, and as LLVM does.
  std::string name, triple;
  /// The Debian packages that tcc must have been built with.
  std::string packages;

  /// Takes the usual spellings of a triple, down to the architecture alone. Empty is this machine.
  /// Throws `Error`.
  static const Platform &of(const std::string &triple);
  bool isThisMachine() const { return this == &of(""); }
};

std::span<const Platform> allPlatforms();

/// The instructions that the code may use, and the processor that it is scheduled for.
struct Target {
  const Platform *platform;
  /// LLVM's name, and after a + any extensions that a model chooses by itself.
  std::string cpu;
  /// In LLVM's form: "+avx2,-avx512f".
  std::string features;
  Machine machine;
  /// Whether it differs from the next of its list only in dot instructions, so that a model without
  /// narrow products has no use for it.
  bool onlyAddsDots = false;
};

/// Resolves `--cpu` and `--tune`, each "host" or an LLVM name; an empty `tune` means `cpu`, and an
/// empty `triple` this machine's. Throws `Error` for an unknown one, or a CPU below x86-64-v2.
Target resolveTarget(const std::string &cpu, const std::string &tune,
                     const std::string &triple = "");

struct TargetOptions {
  /// One name, or several with commas between them. Under another machine's triple, "host" stands
  /// for any processor.
  std::string cpu = "host";
  std::string tune;
  std::string triple;
  /// With this, "host" is this machine's processor under Windows too.
  bool namesCpu = false;
};

/// The most capable comes first, and no two have the same features. Throws `Error`.
std::vector<Target> resolveTargets(const TargetOptions &options);

} // namespace tcc
