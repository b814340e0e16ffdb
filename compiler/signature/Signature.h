#pragma once

// What a model takes and gives, as the importers find it and the back end publishes it.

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
