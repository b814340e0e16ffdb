#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// The op Conv, which reads inputs 0 to 2.
Value convolution(Node &node);
/// The same on other operands. Input 0 must have the shape of `x`.
Value convolutionOf(Node &node, Value x, Value weight, Value bias);

} // namespace tcc::onnx
