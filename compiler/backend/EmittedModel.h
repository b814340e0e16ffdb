#pragma once

#include "compiler/backend/Backend.h"
#include "runtime/core/WeightsFile.h"

#include "llvm/ADT/ArrayRef.h"

namespace tcc {

/// The most that any of the plans needs, in multiples of 64.
int64_t workspaceBytes(llvm::ArrayRef<Plan> plans);
int64_t scratchBytes(llvm::ArrayRef<Plan> plans);

/// Those of the entry points, and that of the training step.
std::vector<const Plan *> allPlans(const Program &program);

/// Whether it has run-time extents other than a batch of independent samples.
bool isOpen(const EntrySignature &entry);
bool hasRuntimeBatch(const EntrySignature &entry);

/// The port's shape in terms of the model's symbols, whichever kind of model it belongs to.
Sizes sizesOf(const Port &port, const OpenExtents &extents);

/// A `tcc_dimension`.
struct Dimension {
  std::string formula;
  bool isFixed;
  int64_t extent, scale, offset;

  static Dimension of(Extent size, const OpenExtents &extents);
};

/// What every stage of the back end reads.
struct EmittedModel {
  llvm::ArrayRef<Variant> variants;
  const EmitOptions &options;
  /// The first variant's, for what they have in common.
  const Program &program = variants.front().program;
  const Target &target = variants.front().target;
  /// Set once separate weights have been written.
  std::optional<TccWeightsHeader> weightsHeader;

  /// As the header and the note show it.
  const std::string &targetName() const;
  /// The variants' processors, with commas between them.
  std::string cpus() const;

  /// The most that any variant needs.
  int64_t mostWorkspaceBytes() const;
  int64_t mostScratchBytes() const;
  int64_t mostTrainingWorkspaceBytes() const;

  /// The C name of an entry point's function `suffix`, or with an empty one, of the entry point.
  std::string functionName(const EntryPoint &entry, const std::string &suffix = "") const;

  /// No C name has a dot, so this can clash with none.
  std::string kernelSymbol(const Variant &variant, const std::string &kernel) const;
};

} // namespace tcc
