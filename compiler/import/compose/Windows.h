#pragma once

#include "compiler/import/GraphBuilder.h"

/// Convolutions and pools over one, two or three dimensions, of tensors [batch, channels, ...].
namespace tcc::compose {

/// Each list has one entry for each spatial dimension. A convolution ignores `kernel`.
struct Windows {
  Shape kernel, stride, dilation, padLow, padHigh;
  bool ceilMode = false;
};

/// `bias` may be null.
mlir::Value convolution(GraphBuilder &g, mlir::Value x, mlir::Value weight, mlir::Value bias,
                        const Windows &windows, int64_t groups);
/// The padding is cut from the full result: subtract the output padding from `padHigh`.
mlir::Value transposedConvolution(GraphBuilder &g, mlir::Value x, mlir::Value weight,
                                  mlir::Value bias, const Windows &windows, int64_t groups);

mlir::Value maxPool(GraphBuilder &g, mlir::Value x, const Windows &windows);
/// Row-major positions within one channel of one sample.
mlir::Value maxPoolIndices(GraphBuilder &g, mlir::Value x, const Windows &windows);
mlir::Value sumPool(GraphBuilder &g, mlir::Value x, const Windows &windows);
mlir::Value averagePool(GraphBuilder &g, mlir::Value x, const Windows &windows, bool countPadding);

mlir::Value adaptiveAveragePool(GraphBuilder &g, mlir::Value x, const Sizes &size);
mlir::Value adaptiveMaxPool(GraphBuilder &g, mlir::Value x, const Sizes &size);
mlir::Value adaptiveMaxPoolIndices(GraphBuilder &g, mlir::Value x, const Sizes &size);

} // namespace tcc::compose
