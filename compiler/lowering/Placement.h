#pragma once

#include "dialect/Layout.h"
#include "dialect/StateOps.h"

#include "mlir/IR/Block.h"

namespace tcc {

/// Where a tensor lies: in the buffer of `owner`, or if that is null, of the given output. A kept
/// tensor's buffer belongs to its `tcc.state`.
struct Place {
  mlir::Value owner;
  int64_t output = 0;
  OpenLayout layout;

  bool operator==(const Place &other) const;
};

/// Whether the place is in the state, or in an argument of the graph.
bool isKept(const Place &place);

/// Decides where each tensor of a graph lies, such that as few as possible need copying.
class Placement {
public:
  explicit Placement(mlir::Block &body);

  Place of(mlir::Value tensor) const;
  /// Where a return, a concatenation or a copy wants this operand.
  Place destination(mlir::OpOperand &use) const;

private:
  void tryInPlace(mlir::Value next, llvm::function_ref<bool(mlir::Value)> isOld,
                  mlir::Operation *lastFailure);
  /// `user` takes the tensor from there. Unless `overwrite` is null, that use then changes the
  /// place.
  void tryToPlace(mlir::Value tensor, Place place, mlir::Operation *user,
                  mlir::OpOperand *overwrite);

  /// The results that are written into another's buffer.
  llvm::DenseMap<mlir::Value, Place> moved;
  /// For a result whose place a scatter reuses: that scatter's input.
  llvm::DenseMap<mlir::Value, mlir::OpOperand *> overwrites;
  /// For each op, how many before it measure extents. Nothing is written before its place is known.
  llvm::DenseMap<mlir::Operation *, int64_t> stages;
  mlir::Operation *pause = nullptr;
  /// The outputs from here on may be absent when the function runs, so nothing may read them.
  int64_t firstOptionalOutput = INT64_MAX;
};

/// Whether `op`, which may be null, writes into what must be a copy of its first operand.
bool scatters(mlir::Operation *op);

/// Whether all that `op` does is to put its operands somewhere.
bool onlyCopies(mlir::Operation *op);

} // namespace tcc
