#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

// Indices are i64, and the caller wraps and checks them: one that is out of range writes nothing.
// Without a reduction, the last of several updates to one place wins.

/// PyTorch's scatter: `indices` and `updates` have one shape, and `indices` say where along `dim`
/// each update goes.
mlir::Value scatterElements(GraphBuilder &b, mlir::Value x, int64_t dim, mlir::Value indices,
                            mlir::Value updates, std::optional<Reduction> reduction = {});

/// NumPy's `x[indices...] = updates`: one tensor of indices for each of the leading dimensions.
/// They broadcast together, and `updates` broadcasts to their shape followed by the rest of `x`'s.
mlir::Value scatterSlices(GraphBuilder &b, mlir::Value x, llvm::ArrayRef<mlir::Value> indices,
                          mlir::Value updates, std::optional<Reduction> reduction = {});

/// The same for one vector of `indices` along `dim`, which this checks, in time that follows the
/// updates. `x` holds values of `stored`. Null unless `x` may be state, to be changed in place.
mlir::Value putIntoState(GraphBuilder &b, mlir::Value x, DType stored, int64_t dim,
                         mlir::Value indices, mlir::Value updates, bool fromEnd);

} // namespace tcc::compose
