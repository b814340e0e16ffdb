#pragma once

#include "compiler/import/GraphBuilder.h"
#include "compiler/import/pt2/Schema.h"

namespace tcc::pt2 {

/// Reads which extents of the `inputs` the export left open, and under what conditions. Sets their
/// sizes from `records`, of which there is one for each.
DeclaredExtents declareExtents(const Json &program, llvm::ArrayRef<TensorMeta> records,
                               llvm::MutableArrayRef<DeclaredInput> inputs, GraphBuilder &g);

} // namespace tcc::pt2
