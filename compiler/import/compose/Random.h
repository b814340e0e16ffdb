#pragma once

#include "compiler/import/compose/Math.h"

// Each element is a hash of a key and of its position, so the threads change nothing.

namespace tcc::compose {

/// Non-negative i64 of 63 bits.
Expr randomBits(GraphBuilder &g, const Sizes &shape);
/// From 0 up to 1, in steps that `dtype` can hold. The result has its compute type.
Expr randomUniform(GraphBuilder &g, const Sizes &shape, DType dtype);
Expr randomNormal(GraphBuilder &g, const Sizes &shape, DType dtype);
Expr randomExponential(GraphBuilder &g, const Sizes &shape, DType dtype);
/// True with the given probabilities, which this checks.
Expr randomFlags(Expr probabilities);
/// `count` positions of each row, drawn in proportion to the weights, which this checks.
mlir::Value drawPositions(Expr weights, Extent count, bool withReplacement);

} // namespace tcc::compose
