#pragma once

#include "dialect/Layout.h"

#include "mlir/IR/Block.h"

namespace tcc {

/// Where a tensor lies: in the buffer of `owner`, or if that is null, of the given output.
struct Place {
  mlir::Value owner;
  int64_t output = 0;
  OpenLayout layout;

  bool operator==(const Place &other) const;
};

/// Decides where each tensor of a graph lies, such that as few as possible need copying.
class Placement {
public:
  explicit Placement(mlir::Block &body);

  Place of(mlir::Value tensor) const;
  /// Where a return, a concatenation or a copy wants this operand.
  Place destination(mlir::OpOperand &use) const;

private:
  void tryToPlace(mlir::Value tensor, Place place);

  /// The results that are written into another's buffer.
  llvm::DenseMap<mlir::Value, Place> moved;
  /// The outputs from here on may be absent when the function runs, so nothing may read them.
  int64_t firstOptionalOutput = INT64_MAX;
};

/// Whether all that `op` does is to put its operands somewhere.
bool onlyCopies(mlir::Operation *op);

} // namespace tcc
