#pragma once

#include "compiler/import/compose/Math.h"

namespace tcc::compose {

/// `imaginary` is null for a real signal.
struct Complex {
  mlir::Value real, imaginary;

  /// The same change to both parts.
  Complex map(llvm::function_ref<mlir::Value(mlir::Value)> change) const {
    return {change(real), imaginary ? change(imaginary) : imaginary};
  }
};

Complex multiply(GraphBuilder &g, Complex a, Complex b);

/// The first `count` values of the discrete Fourier transform along `dim`, without any scaling. The
/// signal is cut, or filled with zeros, to `length`.
Complex fourier(GraphBuilder &g, Complex x, int64_t dim, Extent length, Extent count, bool inverse);

/// The inverse transform of a real signal of `length`, from the lower half of its spectrum.
mlir::Value realFromSpectrum(GraphBuilder &g, Complex x, int64_t dim, Extent length);

/// The windows of `length` that start `hop` apart along `dim`, which becomes two dimensions.
mlir::Value framesOf(GraphBuilder &g, mlir::Value x, int64_t dim, Extent length, Extent hop);

} // namespace tcc::compose
