#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// From [batch, steps, heads * width] to [batch, heads, steps, width], and back.
Value splitHeads(GraphBuilder &g, Value x, int64_t heads);
Value mergeHeads(GraphBuilder &g, Value x);

/// The attribute "scale", or one over the root of the width of `query`.
double attentionScale(Node &node, Value query);

} // namespace tcc::onnx
