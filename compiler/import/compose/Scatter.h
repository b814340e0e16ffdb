#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

// Indices are i64, and the caller wraps and checks them: one that is out of range writes nothing.
// Without a reduction, the last of several updates to one place wins. Indices known while compiling
// turn into a gather; with others, each place is compared with every index that could name it.

/// PyTorch's scatter: `indices` and `updates` have one shape, and `indices` say where along `dim`
/// each update goes.
mlir::Value scatterElements(GraphBuilder &b, mlir::Value x, int64_t dim, mlir::Value indices,
                            mlir::Value updates, std::optional<Reduction> reduction = {});

/// NumPy's `x[indices...] = updates`: one tensor of indices for each of the leading dimensions.
/// They broadcast together, and `updates` broadcasts to their shape followed by the rest of `x`'s.
mlir::Value scatterSlices(GraphBuilder &b, mlir::Value x, llvm::ArrayRef<mlir::Value> indices,
                          mlir::Value updates, std::optional<Reduction> reduction = {});

} // namespace tcc::compose
