#pragma once

// Builds the narrow twin of an f32 convolution or matrix product.

#include "compiler/precision/Layers.h"
#include "dialect/Builder.h"

namespace tcc {

/// Whether a sum of bytes as long as the product's could exceed i32.
bool mayOverflow(mlir::Operation *product);

/// Whether the product runs well on bytes with this zero point. A depthwise convolution does not if
/// its padding would have to be stored.
bool suitsZeroPoint(mlir::Operation *product, int64_t zeroPoint);

/// Weights in i8, each of which stands for itself times its filter's scale.
struct IntegerFilters {
  /// In the shape of the product's second operand.
  mlir::Value constant;
  std::vector<double> scales;
  std::vector<int64_t> sums;

  /// `values` is in the order of `Filters`.
  IntegerFilters(TensorBuilder &b, mlir::Operation *product, const HostTensor &values,
                 std::vector<double> scales);
};

/// The f32 result of the product on `(input - zeroPoint) * step`, where `input` is u8, plus
/// `shifts`, which has an entry for each filter or none.
mlir::Value multiplyBytes(TensorBuilder &b, mlir::Operation *product, mlir::Value input,
                          int64_t zeroPoint, double step, const IntegerFilters &filters,
                          llvm::ArrayRef<double> shifts = {});

/// The product on other operands, whose channels are filled up to whole words if they have one
/// group. A convolution is padded with `zeroPoint`.
mlir::Value multiplyNarrow(TensorBuilder &b, mlir::Operation *product, mlir::Value input,
                           mlir::Value weights, int64_t zeroPoint = 0);

/// An f32 constant that varies along dimension `dim` of a tensor of the given rank.
mlir::Value channelConstant(TensorBuilder &b, llvm::ArrayRef<double> values, int64_t dim,
                            int64_t rank);

} // namespace tcc
