#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// Swaps the last two dimensions of `x`, if it has two and the attribute `flag` is set.
Value transposeIf(Node &node, Name flag, Value x);

} // namespace tcc::onnx
