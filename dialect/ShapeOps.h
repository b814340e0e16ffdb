#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/ShapeOps.h.inc"

namespace tcc {

/// Whether the op only gives another view of its operand's elements.
bool isView(mlir::Operation *op);

/// Where a view finds its elements, given where its operand has them. A reshape may fail.
std::optional<OpenLayout> applyView(mlir::Operation *view, const OpenLayout &input);
/// This fails too if the view depends on run-time extents.
std::optional<Layout> applyView(mlir::Operation *view, const Layout &input);

} // namespace tcc
