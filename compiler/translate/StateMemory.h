#pragma once

#include "compiler/translate/WeightsBlob.h"
#include "dialect/PlanOps.h"

namespace tcc {

/// Where a model's kept tensors and lengths lie.
struct StateMemory {
  /// Places those of all the module's plans. Their initial values go into `blob`.
  StateMemory(mlir::Operation *module, WeightsBlob &blob);

  void addLength(const std::string &name);

  /// Nothing if the model keeps no state.
  std::optional<StateLayout> layout;
  llvm::StringMap<int64_t> offsets;

private:
  int64_t reserve(int64_t bytes);
};

} // namespace tcc
