#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// From [batch, steps, heads * width] to [batch, heads, steps, width], and back.
Value splitHeads(GraphBuilder &g, Value x, int64_t heads);
Value mergeHeads(GraphBuilder &g, Value x);

/// `x` in heads, after the steps of input `past` if there is one. That is also output `present`, by
/// default in the type of input 0.
Value appendToPast(Node &node, Value x, size_t past, size_t present,
                   std::optional<DType> dtype = {});

/// The attribute "scale", or one over the root of the width of `query`.
double attentionScale(Node &node, Value query);

} // namespace tcc::onnx
