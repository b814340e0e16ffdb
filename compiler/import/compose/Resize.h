#pragma once

#include "dialect/Builder.h"

#include <functional>

namespace tcc::compose {

enum class Interpolation { Nearest, Linear, Cubic };

struct Filter {
  Interpolation kind = Interpolation::Nearest;
  double cubicCoefficient = -0.75;
  /// Whether taps beyond the border are dropped, and the rest scaled to sum to one. Otherwise they
  /// read the border.
  bool excludeOutside = false;
};

struct ResizedAxis {
  int64_t dim;
  int64_t size;
  /// Where in the input an output position lies; element i is at exactly i. `Nearest` rounds this
  /// down.
  std::function<double(int64_t)> source;
  /// Stretches the filter, to more than one for antialiasing.
  double filterWidth = 1;
};

/// Resamples the given dimensions. Only `Nearest` takes integers.
mlir::Value resize(TensorBuilder &b, mlir::Value x, llvm::ArrayRef<ResizedAxis> axes,
                   const Filter &filter);

} // namespace tcc::compose
