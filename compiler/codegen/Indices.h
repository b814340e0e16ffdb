#pragma once

#include "extents/Sizes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tcc {

/// Replaces each `tcc.index` of a kernel's function with arithmetic. If the model has `symbols`,
/// the function gains a first argument that holds their values.
void expandIndices(mlir::func::FuncOp function, const Sizes &symbols);

} // namespace tcc
