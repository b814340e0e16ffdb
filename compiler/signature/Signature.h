#pragma once

// What a model takes and gives, as the importers find it and the back end publishes it.

#include "extents/Ranges.h"
#include "runtime/support/DType.h"

#include <string>
#include <vector>

namespace tcc {

/// One input or output of a model: a dense row-major array.
struct Port {
  std::string name;
  DType dtype;
  /// With `batched`, the first extent is that of one sample.
  std::vector<int64_t> shape;
  bool batched = false;
  /// In a model with run-time extents other than a batch, every port has its true shape here, and
  /// its typical one in `shape`.
  Sizes sizes;
};

/// What varies from call to call. A model whose ports are `batched` has one symbol, its batch.
struct OpenExtents {
  /// In order of first appearance. Each extent of an input is a constant, or a positive multiple of
  /// one of these plus a constant, or a formula of those that such extents settle.
  std::vector<Symbol> symbols;
  /// Beyond the symbols' ranges, in the order in which to check them.
  std::vector<Condition> conditions;
  Reasons reasons;
};

/// A `tcc_training_array`.
struct TrainingArray {
  Port port;
  int64_t role;
  int64_t source = -1;
};

/// The arrays of a training step, which holds `batch` samples.
struct TrainingSignature {
  bool hasTrainingMode = false;
  int64_t batch = 1;
  std::vector<TrainingArray> arrays;
};

} // namespace tcc
