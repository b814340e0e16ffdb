#pragma once

#include "compiler/backend/Backend.h"

#include "llvm/ADT/ArrayRef.h"

namespace tcc {

/// The most that any of the plans needs, in multiples of 64.
int64_t workspaceBytes(llvm::ArrayRef<Plan> plans);
int64_t scratchBytes(llvm::ArrayRef<Plan> plans);

/// Those of inference, and that of the training step.
std::vector<const Plan *> allPlans(const Program &program);

/// What every stage of the back end reads.
struct EmittedModel {
  const Program &program;
  const Target &target;
  const EmitOptions &options;

  bool hasRuntimeBatch() const;

  /// The symbol of a kernel or a table. No C name has a dot, so it can clash with none.
  std::string privateSymbol(const std::string &name) const { return options.name + "." + name; }
};

} // namespace tcc
