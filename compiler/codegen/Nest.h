#pragma once

#include "dialect/KernelOps.h"

namespace tcc {

/// Where a nest reads or writes, as a linear function of its loops.
struct Access {
  mlir::Value buffer;
  /// Fixed for the whole nest, and null for none.
  mlir::Value offset;
  Extent base;
  Sizes strides;
  /// Packed weights are contiguous along the vector loop only within a panel. Their entry in
  /// `strides` holds for the starts of panels, which are this many elements apart.
  int64_t panelSize = 0;
  int64_t panelColumns = 0;
  /// For a gather: values of the formula that add to the position, each with its stride.
  llvm::SmallVector<std::pair<mlir::Value, Extent>> indirect;

  /// Whether the columns of a panel all read one element, as the filters of a group do.
  bool isGrouped() const { return panelColumns > 0 && panelSize == 0; }
  Extent laneStride(int64_t loop) const { return panelSize ? 1 : strides[loop]; }
};

/// A step of a reduction counts only if `outputStep * output + tapStep * tap + start` is in
/// [0, extent): the rest is padding.
struct Bound {
  /// -1 if there is only one output.
  int64_t outputLoop = -1;
  int64_t outputStep = 0;
  int64_t tapLoop = -1;
  int64_t tapStep = 0;
  Extent start;
  Extent extent;
  /// The most that a step reaches beyond the extent.
  int64_t overhang = 0;

  bool isFixed() const { return start.isFixed() && extent.isFixed(); }
};

/// A `tcc.nest` as plain loops. Loops of one iteration
/// are dropped and neighbours merged where possible. The parallel loops come first, in the order
/// of the output's memory.
struct Nest {
  Sizes extents;
  int64_t parallelLoops = 0;
  llvm::SmallVector<Access> inputs;
  llvm::SmallVector<Access> outputs;
  /// The input that a block argument or a gather of a formula reads.
  llvm::DenseMap<mlir::Value, size_t> inputOf;
  llvm::SmallVector<Bound> bounds;

  /// The reduction's formula, whose last argument is the partial result. Null for none.
  mlir::Block *step = nullptr;
  mlir::Value initial;
  Reduction kind = Reduction::Sum;
  /// For a sum of f32 values in f64: the value of `step` that is widened and added.
  mlir::Value narrowTerm;
  /// How many of the inputs, from the first, the reduction reads.
  size_t stepInputs = 0;
  /// The formula of the outputs, or null if they are the reduction's result.
  mlir::Block *finish = nullptr;
  /// The argument of `finish` that is the reduction's result.
  mlir::Value reduced;

  /// The schedule, if the lowering gave one.
  RegisterTileAttr tile;
  int64_t vectorLoop = -1;

  static Nest of(NestOp op);

  int64_t loops() const { return extents.size(); }
  /// For choices of speed. It is never below one.
  int64_t typicalExtent(int64_t loop) const {
    return std::max<int64_t>(extents[loop].typical(), 1);
  }
  bool isBounded(int64_t loop) const;
  /// The padding that moves with a parallel loop, if there is any.
  const Bound *boundAlong(int64_t loop) const;
};

} // namespace tcc
