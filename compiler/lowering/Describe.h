#pragma once

#include "mlir/IR/BuiltinAttributes.h"

namespace tcc {

/// What the profile says of a fused op or a chain: its layer's `name`, its `op`, its `schedule`,
/// and the `flops` of the direct algorithm.
mlir::DictionaryAttr describeLayer(mlir::Operation *op);

} // namespace tcc
