#pragma once

#include "compiler/lowering/Loops.h"
#include "compiler/target/Target.h"

namespace tcc {

/// Builds vector ops of one width, of which only the first `active` lanes touch memory. A value
/// that is the same in all lanes stays a scalar until it meets one that is not. A `limit` is an
/// index of at least one, and counts the lanes that touch memory when the code runs.
class Lanes {
public:
  Lanes(LoopBuilder &b, const Machine &machine, int64_t width, int64_t active,
        mlir::Value limit = nullptr)
      : width(width), active(active), limit(limit), b(b), machine(machine) {}

  mlir::Value widen(mlir::Value value) const;
  /// A copy of a scalar op on these operands, which works on vectors if any of them is one.
  mlir::Value apply(mlir::Operation &op, llvm::ArrayRef<mlir::Value> operands) const;
  /// `updated` in the active lanes, and `old` in the others.
  mlir::Value merge(mlir::Value updated, mlir::Value old) const;

  mlir::Value load(mlir::Value buffer, Scalar offset, Extent stride) const;
  /// Each run of `group` lanes gets the element at its first lane.
  mlir::Value loadPerGroup(mlir::Value buffer, Scalar offset, int64_t group) const;
  /// `offsets` is a vector of indices to add to `offset`.
  mlir::Value gather(mlir::Value buffer, Scalar offset, Extent stride, mlir::Value offsets) const;
  void store(mlir::Value value, mlir::Value buffer, Scalar offset, Extent stride) const;

  int64_t width;
  int64_t active;
  mlir::Value limit;

private:
  bool isWhole() const { return active == width && !limit; }
  mlir::Value mask() const;
  /// Where a lane lies. One beyond the limit lies on the last within it.
  Scalar positionOf(int64_t lane, Scalar offset, Extent stride) const;

  LoopBuilder &b;
  const Machine &machine;
};

/// The lanes of `first` and `second`, counted on through both, in the given order.
mlir::Value shuffle(LoopBuilder &b, mlir::Value first, mlir::Value second, Dims lanes);
/// Lane 0 of each of `vectors`, then lane 1 of each, up to `count` such vectors.
llvm::SmallVector<mlir::Value>
transposeVectors(LoopBuilder &b, llvm::SmallVector<mlir::Value> vectors, int64_t count);
mlir::Value extractLane(LoopBuilder &b, mlir::Value vector, int64_t lane);
void prefetch(LoopBuilder &b, mlir::Value buffer, Scalar offset);

} // namespace tcc
