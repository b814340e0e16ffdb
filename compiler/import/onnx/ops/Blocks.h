#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// The bytes or 4-bit integers of input 0 as f32, where `block` neighbours along `axis` share a
/// scale and a zero point. Those are input `scales`, and the one after it.
Value dequantizeBlocks(Node &node, size_t scales, int64_t axis, int64_t block);

} // namespace tcc::onnx
