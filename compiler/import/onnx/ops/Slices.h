#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// Consecutive slices of the given sizes, which must add up to the extent of `dim`.
Sequence splitInto(GraphBuilder &g, Value x, int64_t dim, const Sizes &sizes);

} // namespace tcc::onnx
