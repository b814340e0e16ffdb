#pragma once

#include "compiler/codegen/CostModel.h"

namespace tcc {

/// Of a convolution or a matrix product.
ProductShape shapeOfProduct(mlir::Operation *anchor);

} // namespace tcc
