#pragma once

#include "dialect/ShapeOps.h"

namespace tcc::onnx {

/// Rewrites the ops that no node of ONNX's can stand for as they are, and leaves the others whole.
void prepareGraphs(mlir::Operation *module);

/// A gather whose indices, of these extents, replace one dimension of its input.
struct Take {
  int64_t dim;
  Sizes indices;
};

std::optional<Take> asTake(GatherOp op);

} // namespace tcc::onnx
