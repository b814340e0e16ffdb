#pragma once

#include "dialect/Builder.h"

namespace tcc::compose {

/// NumPy's einsum of operands of one element type, as matrix products from left to right.
mlir::Value einsum(TensorBuilder &b, llvm::StringRef equation,
                   llvm::ArrayRef<mlir::Value> operands);

} // namespace tcc::compose
