#pragma once

#include "dialect/RegionOps.h"

namespace tcc {

/// The operand that holds the weights of a region's product.
inline mlir::OpOperand &weightsOf(FusedOp fused) {
  return *fused.getOperandFor(fused.getAnchor()->getOperand(1));
}

/// Names constants by what they hold. Equal weights get one name in every function of a module,
/// whichever layers they belong to and whatever has been folded into them.
class WeightNames {
public:
  /// Null for a value that is not constant.
  mlir::StringAttr nameOf(mlir::Value weights);

private:
  llvm::DenseMap<mlir::Value, mlir::StringAttr> known;
};

} // namespace tcc
