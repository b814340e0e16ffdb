#pragma once

#include "compiler/import/compose/Resize.h"

namespace tcc::compose {

/// What lies beyond the border of the input.
enum class GridPadding { Zeros, Border, Reflection };

/// Samples `x`, of [batch, channels, spatial...], at the points of `grid`, of [batch, result...,
/// coordinates]. Coordinates run from -1 to 1, and name the innermost dimension first.
mlir::Value gridSample(TensorBuilder &b, mlir::Value x, mlir::Value grid, Interpolation kind,
                       GridPadding padding, bool alignCorners);

/// The grid that applies the matrices `theta` to an image of `size`, [batch, channels, spatial...].
mlir::Value affineGrid(TensorBuilder &b, mlir::Value theta, Dims size, bool alignCorners);

} // namespace tcc::compose
