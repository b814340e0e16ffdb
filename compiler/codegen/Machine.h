#pragma once

#include "compiler/target/Target.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace tcc {

/// The module carries the machine, so that a pass can be tested alone.
void setMachine(mlir::Operation *module, const Machine &machine);
Machine getMachine(mlir::Operation *module);

} // namespace tcc
