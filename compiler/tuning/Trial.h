#pragma once

#include "compiler/target/Target.h"
#include "compiler/tuning/Choices.h"

#include <optional>

namespace mlir {
class Operation;
} // namespace mlir

namespace tcc {

/// Steers one compilation's schedules and chains, and records what they became.
struct Trial {
  /// Call it before the regions are scheduled. Throws `FileError` if `wished` is for another model.
  void askFor(mlir::Operation *module, const Target &target);
  /// Call it once the chains are formed. Throws `FileError` if a choice of `file` could not be
  /// made.
  void record(mlir::Operation *module);

  /// A rank, if it is set, takes the place of those choices. Without either, the passes are free.
  std::optional<Choices> wished;
  std::optional<int64_t> scheduleRank, chainRank;
  /// Where `wished` came from, if that is a user's file.
  std::string file;
  /// Whether the library is only timed. Its profile then calls each kernel by `nameOfKernel`.
  bool isTimed = false;

  Choices made;
  /// The numbers of each kernel's regions.
  std::vector<std::vector<size_t>> kernels;
};

std::string nameOfKernel(size_t number);

} // namespace tcc
