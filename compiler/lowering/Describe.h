#pragma once

#include "dialect/RegionOps.h"

namespace tcc {

std::string describeSchedule(FusedOp fused);

/// What the profile says of a fused op, a chain or a copy.
LayerAttr describeLayer(mlir::Operation *op);

} // namespace tcc
