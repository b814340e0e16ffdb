#pragma once

#include "compiler/lowering/Region.h"

namespace tcc {

/// The anchor's input, as the windows read it. They slide over its last two dimensions, and
/// `leading` indexes the others. The loops of the result's rows and columns are the last parallel
/// ones, and those of the taps come `gap` loops after them.
Operand slidingInput(LinalgBuilder &b, BoundRegion &region, mlir::Value input,
                     llvm::ArrayRef<mlir::AffineExpr> leading, int64_t firstTapLoop,
                     int64_t gap = 0);

} // namespace tcc
