#pragma once

#include "dialect/Attributes.h"

namespace tcc {

/// What the profile says of a fused op, a chain or a copy.
LayerAttr describeLayer(mlir::Operation *op);

} // namespace tcc
