#pragma once

#include "compiler/import/compose/Math.h"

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
  Extent size;
  /// Where in the input the output's positions lie; element i is at exactly i. `Nearest` rounds
  /// this down. It takes and gives a vector of f64.
  std::function<Expr(Expr positions)> source;
  /// Stretches the filter, to more than one for antialiasing.
  double filterWidth = 1;
};

/// `x`, which is f64, rounded as if it had been computed in `dtype`.
inline Expr roundedTo(DType dtype, Expr x) { return x.cast(dtype).cast(DType::F64); }

/// The product of an extent and a factor in `dtype`, rounded down.
Extent scaledExtent(GraphBuilder &g, Extent extent, double factor, DType dtype);

/// Resamples the given dimensions. Only `Nearest` takes integers.
mlir::Value resize(GraphBuilder &g, mlir::Value x, llvm::ArrayRef<ResizedAxis> axes,
                   const Filter &filter);

} // namespace tcc::compose
