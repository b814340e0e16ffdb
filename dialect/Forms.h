#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace tcc {

/// What a module looks like at the stages of the pipeline. All but the last hold only functions of
/// one block.
enum class Form {
  /// Tensors and the ops that a model can hold.
  Graph,
  /// A graph of the ops that have a lowering, as `tcc-decompose` leaves it.
  Decomposed,
  /// The same, with every computation in a `tcc.fused`.
  Fused,
  /// The same, with an order in memory for every result.
  Ordered,
  /// Kernels, and the plans that launch them.
  Kernels,
};

/// Whether `op`, which may be null, is a computation: one that belongs in a `tcc.fused`.
bool computes(mlir::Operation *op);

/// Lets a pass refuse a valid module that is not meant for it, with an error on the op at fault.
mlir::LogicalResult requireForm(mlir::ModuleOp module, Form form);

} // namespace tcc
