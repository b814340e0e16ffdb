#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// The op Conv, which reads inputs 0 to 2.
Value convolution(Node &node);

} // namespace tcc::onnx
