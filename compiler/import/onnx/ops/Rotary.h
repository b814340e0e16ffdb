#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// The rows of input `table` at `positions`, which are [batch, steps].
Value rowsAt(Node &node, size_t table, Value positions);

/// Turns the first pairs of each head of `x` by angles that are [batch, steps, pairs].
Value rotate(GraphBuilder &g, Value x, Value cosines, Value sines, bool interleaved);

} // namespace tcc::onnx
