#pragma once

#include "compiler/backend/Backend.h"

namespace tcc {

/// What every stage of the back end reads.
struct EmittedModel {
  const Program &program;
  const Target &target;
  const EmitOptions &options;

  bool hasRuntimeBatch() const;

  /// The most that any plan needs, in multiples of 64.
  int64_t workspaceBytes() const;
  int64_t scratchBytes() const;

  /// The symbol of a kernel or a table. No C name has a dot, so it can clash with none.
  std::string privateSymbol(const std::string &name) const { return options.name + "." + name; }
};

} // namespace tcc
