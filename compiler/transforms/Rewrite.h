#pragma once

#include "dialect/Builder.h"
#include "dialect/HostTensor.h"

namespace tcc {

/// A rewrite: builds a replacement for the op's result, or returns null having built nothing.
using Rule = mlir::Value (*)(TensorBuilder &b, mlir::Operation *op);

/// Applies the first rule that matches each op, and the ops' folders, until none does. Then frees
/// the constants that fell out of use.
void applyRules(mlir::Operation *root, llvm::ArrayRef<Rule> rules);

/// Erases the ops of a module's functions that nothing uses, and frees their constants.
void eraseUnused(mlir::Operation *module);

mlir::Value foldConstant(TensorBuilder &b, mlir::Operation *op);
mlir::Value foldScaleOrShift(TensorBuilder &b, mlir::Operation *op);
mlir::Value hoistElementwise(TensorBuilder &b, mlir::Operation *op);
mlir::Value recognizeAttention(TensorBuilder &b, mlir::Operation *op);
mlir::Value streamAttention(TensorBuilder &b, mlir::Operation *op);
bool attendsToManyKeys(mlir::Operation *attention);
mlir::Value unstreamAttention(TensorBuilder &b, mlir::Operation *op);
mlir::Value widenSum(TensorBuilder &b, mlir::Operation *op);
mlir::Value splitLongReduction(TensorBuilder &b, mlir::Operation *op);

/// The elements of a constant or of a view of one. Large constants are not copied to fold a view.
std::optional<HostTensor> getConstantView(mlir::Value value);

/// Whether floating-point constants are so far from overflowing that sums of their products may be
/// regrouped.
bool isModerate(const HostTensor &constant);

/// `x` with leading extents of one up to `rank`.
mlir::Value withRank(TensorBuilder &b, mlir::Value x, int64_t rank);

} // namespace tcc
