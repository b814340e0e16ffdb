#pragma once

#include "runtime/core/WeightsFile.h"

#include <functional>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace tcc {

class OutputFile;

constexpr int64_t weightsAlignment = 64;

/// Weights that have yet to be written, which can be done only once.
struct Weights {
  int64_t bytes = 0;
  std::function<void(llvm::raw_ostream &)> write;

  /// Never zero, and a vector load at the last weight stays inside.
  uint64_t paddedBytes() const;
};

/// Streams the padded weights to the end of `file`.
void appendWeights(const Weights &weights, OutputFile &file);

/// Writes the format of runtime/core/WeightsFile.h.
TccWeightsHeader writeWeightsFile(const Weights &weights, OutputFile &file);

} // namespace tcc
