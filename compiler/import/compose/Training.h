#pragma once

// What differs between training and inference. Outside a training step these give evaluation mode.

#include "compiler/import/compose/Math.h"

namespace tcc::compose {

/// Throws unless the model is compiled with `--eval` or `--train`. `what` is random.
void requireTraining(GraphBuilder &g, llvm::StringRef what);

/// The same values, through which no gradient flows.
Expr detach(Expr x);

/// `value`, but with the given derivative for each input in place of its formula's.
Expr withDerivatives(Expr value, llvm::ArrayRef<std::pair<Expr, Expr>> inputsAndDerivatives);

/// What a change in place leaves when autograd does not see it: the values of `update`, whose
/// gradient goes to `old`.
Expr changedUnseen(Expr old, Expr update);

/// Draws once for each position of the first `dims` dimensions; -1 means all. `p` is a scalar, or
/// broadcasts to `x`.
Expr dropout(Expr x, Expr::Operand p, int64_t dims = -1);

struct BatchStatistics {
  /// Per channel: the batch's in training mode, and otherwise the running ones if there are any.
  mlir::Value mean, variance;
  /// How many values of each channel the batch has, as a scalar.
  mlir::Value count;
};

/// For a training step, leaving out the samples that only fill up the batch.
BatchStatistics batchStatistics(Expr x, mlir::Value runningMean, mlir::Value runningVariance);

/// `running` moved by `momentum` towards `seen`, in training mode.
Expr updatedInTraining(Expr running, Expr seen, double momentum);

} // namespace tcc::compose
