#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// Unlike PyTorch's, ONNX's must keep its relative accuracy where a probability is nearly one.
Value logSoftmax(GraphBuilder &g, Value x, int64_t dim);

} // namespace tcc::onnx
