#pragma once

// What the source file of each op family needs.

#include "dialect/Builder.h"
#include "dialect/Dialect.h"

#include "mlir/IR/OpImplementation.h"

namespace tcc {

/// Each family registers its own ops, so that no one file compiles them all.
void addConvOps(TccDialect &dialect);
void addDotKernelOps(TccDialect &dialect);
void addElementwiseOps(TccDialect &dialect);
void addKernelOps(TccDialect &dialect);
void addLinearOps(TccDialect &dialect);
void addNormOps(TccDialect &dialect);
void addPoolOps(TccDialect &dialect);
void addReduceOps(TccDialect &dialect);
void addShapeOps(TccDialect &dialect);

using InferredType = mlir::FailureOr<mlir::RankedTensorType>;

} // namespace tcc
