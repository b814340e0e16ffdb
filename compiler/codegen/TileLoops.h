#pragma once

#include "compiler/codegen/Tiling.h"
#include "compiler/lowering/Loops.h"

namespace tcc {

/// Builds the loops and register tiles of a nest. With `parallel` it is a whole kernel, and the
/// outermost loop is one over tasks.
void emitNest(LoopBuilder &b, const Nest &nest, const Machine &machine, bool parallel);

} // namespace tcc
