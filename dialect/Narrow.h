#pragma once

// Convolutions, matrix products and max pools take narrow elements too, and give wide results: i32
// for bytes, and f32 for bf16.

#include "dialect/AnchorTypes.h"

namespace tcc {

inline bool isNarrow(DType dtype) {
  return dtype == DType::U8 || dtype == DType::I8 || dtype == DType::BF16;
}

/// The element type of what such an op computes from `operand`.
mlir::Type wideElementType(mlir::Value operand);

/// Checks that the operands of a product have one type, or are just u8 and i8 or two of bf16.
mlir::LogicalResult verifyFactors(mlir::Operation *product);

/// How many steps of an anchor's reduction one dot instruction can take: 4 or 2 for a narrow
/// product whose input channels fill whole words, and otherwise 1.
int64_t wordLength(mlir::Operation *anchor);

/// The product's shape, given that of its result as a matrix and the distance between the rows of
/// its input, in elements.
ProductShape shapeOfProduct(mlir::Operation *product, Extent rows, Extent columns,
                            int64_t rowStride);

} // namespace tcc
