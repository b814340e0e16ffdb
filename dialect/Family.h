#pragma once

// What the source file of each op family needs.

#include "dialect/Builder.h"
#include "dialect/Dialect.h"

#include "mlir/IR/OpImplementation.h"

namespace tcc {

/// Each family registers its own ops, so that no one file compiles them all.
void addControlOps(TccDialect &dialect);
void addConvOps(TccDialect &dialect);
void addElementwiseOps(TccDialect &dialect);
void addIrregularOps(TccDialect &dialect);
void addKernelOps(TccDialect &dialect);
void addLinearOps(TccDialect &dialect);
void addNormOps(TccDialect &dialect);
void addPackedOps(TccDialect &dialect);
void addPlanOps(TccDialect &dialect);
void addPoolOps(TccDialect &dialect);
void addReduceOps(TccDialect &dialect);
void addRegionOps(TccDialect &dialect);
void addShapeOps(TccDialect &dialect);
void addStateOps(TccDialect &dialect);

/// Checks that a region of `op` takes the given types and yields those of the op's results.
mlir::LogicalResult verifySignature(mlir::Operation *op, mlir::Region &region,
                                    mlir::TypeRange arguments);

using InferredType = mlir::FailureOr<mlir::RankedTensorType>;

} // namespace tcc
