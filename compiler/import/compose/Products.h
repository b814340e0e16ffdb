#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

/// NumPy's matmul, for which either operand may be a vector.
mlir::Value matmul(GraphBuilder &g, mlir::Value a, mlir::Value b);

/// alpha * a @ b + beta * addend, where `addend` may be null.
mlir::Value gemm(GraphBuilder &g, mlir::Value a, mlir::Value b, mlir::Value addend, double alpha,
                 double beta);

} // namespace tcc::compose
