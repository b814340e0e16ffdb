#pragma once

#include "compiler/backend/ObjectFormat.h"

#include "llvm/Support/VersionTuple.h"

namespace tcc {

/// How Linux and glibc differ from one architecture to another.
struct ElfMachine {
  std::string_view platform;
  std::string_view name;
  /// The largest page that a kernel may use.
  uint64_t pageBytes;
  llvm::VersionTuple firstGlibc;
  /// Whether linkers keep sections that are marked as large away from 32-bit offsets.
  bool hasLargeSections;

  static const ElfMachine &of(const Target &target);
};

const ObjectFormat &elfFormat();

} // namespace tcc
