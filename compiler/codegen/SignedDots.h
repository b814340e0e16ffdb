#pragma once

#include "compiler/target/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace tcc {

/// Rewrites the dots of bytes that the machine has an instruction for, so that they give the same
/// sums when that takes both factors as signed: x * w is (x - 128) * w, less -128 * w.
void makeDotsSigned(mlir::ModuleOp module, const Machine &machine);

} // namespace tcc
