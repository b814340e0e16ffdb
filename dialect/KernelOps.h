#pragma once

#include "dialect/Attributes.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

#define GET_OP_CLASSES
#include "dialect/KernelOps.h.inc"

namespace tcc {

/// A symbol that a `tcc.bind` gives its value, unlike those of a model.
Symbol localSymbol(int64_t number, int64_t typical = 0, int64_t most = maxElements);
bool isLocal(const Symbol &symbol);

/// An operand of a nest's linalg op: a view, perhaps in panels, and that perhaps padded.
struct ViewParts {
  /// Null if the operand is no such thing.
  ViewOp view;
  PanelsOp panels;
  PaddedOp padded;

  static ViewParts of(mlir::Value memref);
};

} // namespace tcc
