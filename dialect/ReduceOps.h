#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/ReduceOps.h.inc"

namespace tcc {

/// The result of reducing no values. For integers an infinity stands for the type's limit.
double reductionIdentity(Reduction kind, DType dtype);

/// The sum of f32 or f64 values, as f64.
mlir::Value sumInDoubles(TensorBuilder &b, mlir::Value x, Dims dims);

} // namespace tcc
