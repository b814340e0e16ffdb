#pragma once

#include "mlir/IR/Operation.h"

namespace tcc {

/// Brings each conversion to a narrow type next to the op that computes its input, and joins the
/// constant scales and shifts on the way to a `tcc.saturate`. What remains after an integer product
/// is typically one multiplication and one addition. Max pools move onto the narrow values.
void simplifyRequantization(mlir::Operation *module);

/// Whether multiplying `value` by a positive constant would only change other constants.
bool absorbsScale(mlir::Value value);

} // namespace tcc
