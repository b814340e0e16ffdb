#pragma once

#include "mlir/IR/Builders.h"

namespace tcc {

/// Decomposes the ops of a function that depend on `variables`, which are some of its arguments,
/// until each has a gradient of its own.
void prepareToDifferentiate(mlir::Block &body, llvm::ArrayRef<mlir::Value> variables);

/// Builds, before the terminator, the gradient of each variable, given `seeds` for `results`. One
/// that is always zero is null. The gradient of a 16-bit float is f32. Throws an `Error` that names
/// the layer if an op on the way has no gradient.
llvm::SmallVector<mlir::Value> differentiate(mlir::Block &body,
                                             llvm::ArrayRef<mlir::Value> variables,
                                             llvm::ArrayRef<mlir::Value> results,
                                             llvm::ArrayRef<mlir::Value> seeds);

/// "layer 'fc' (floor)" for an op that keeps gradients from `variable`, or nothing if there is none
/// or the model detaches it on purpose.
std::string findGradientBarrier(mlir::Value variable);

} // namespace tcc
