#pragma once

#include "compiler/backend/Program.h"
#include "dialect/HostTensor.h"

namespace tcc {

/// Lays the constants out in the order of their first use, storing equal ones once.
class WeightsBlob {
public:
  /// Returns the constant's offset.
  int64_t add(const HostTensor &tensor);

  void moveInto(Program &program);

private:
  llvm::DenseMap<llvm::StringRef, int64_t> offsets;
  std::vector<std::pair<HostTensor, llvm::StringRef>> parts;
  int64_t size = 0;
};

} // namespace tcc
