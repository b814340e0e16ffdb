#pragma once

#include "dialect/HostTensor.h"

#include "llvm/ADT/DenseMap.h"

namespace tcc {

/// Computes the values of a graph that do not depend on its inputs, remembering each. It leaves
/// the graph as it is, and must not be used after ops that it has seen are erased.
class Evaluator {
public:
  /// Fails for a value that depends on an input, or on a convolution, pool or matrix product.
  std::optional<HostTensor> evaluate(mlir::Value value);

private:
  llvm::DenseMap<mlir::Value, std::optional<HostTensor>> known;
};

/// The result of one op on the given operands, if it is a kind that can be computed here.
std::optional<HostTensor> evaluateOp(mlir::Operation *op, llvm::ArrayRef<HostTensor> operands);

} // namespace tcc
