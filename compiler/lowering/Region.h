#pragma once

#include "compiler/lowering/LinalgBuilder.h"
#include "dialect/RegionOps.h"

namespace tcc {

/// A fused op, or a block of one, with the memory that it reads and writes.
struct BoundRegion {
  FusedOp op;
  llvm::SmallVector<View> operands;
  /// The first result, and any others.
  View result;
  llvm::SmallVector<View, 0> furtherResults;
  /// For a convolution or pool: the rows of padding above the input that the block reads.
  Extent padTop;

  BoundRegion(FusedOp op, llvm::ArrayRef<View> operands, llvm::ArrayRef<View> results);

  template <typename Op>
  Op anchor() {
    return llvm::cast<Op>(op.getAnchor().getOperation());
  }
  const View &viewOf(mlir::Value inner) {
    return operands[op.getOperandFor(inner)->getOperandNumber()];
  }
};

/// The elementwise ops and gathers that compute one value of a region, as a scalar formula.
class RegionFormula {
public:
  RegionFormula(LinalgBuilder &b, BoundRegion &region, mlir::Value target);

  /// The operands that the formula reads at its own position, broadcast to `shape`.
  llvm::SmallVector<View> inputs(const Sizes &shape) const;
  /// Takes and gives elements as they are stored. `anchor` is the anchor's result, if it is needed.
  Scalar build(llvm::ArrayRef<Scalar> inputs, std::optional<Scalar> anchor = std::nullopt) const;

private:
  LinalgBuilder &b;
  BoundRegion &region;
  mlir::Value target;
  llvm::SmallVector<mlir::Value> arguments;
  llvm::SmallVector<mlir::Operation *> ops;
  llvm::DenseMap<mlir::Value, mlir::Value> gatherSources;
};

/// Builds the linalg ops of a region that is not scheduled as Winograd.
void lowerRegion(LinalgBuilder &b, BoundRegion &region);

/// Builds a region whose anchor is `reduction`, with its epilogue. `space` is the result's shape as
/// the reduction's loops see it, which may split dimensions.
void lowerReduction(LinalgBuilder &b, BoundRegion &region, const ReductionSpec &reduction,
                    const Sizes &space);

/// Builds a kernel's tasks, one for each block of the chain.
void lowerChain(LinalgBuilder &b, ChainOp chain, llvm::ArrayRef<View> operands, const View &result);

} // namespace tcc
