#pragma once

#include "dialect/Attributes.h"

#include "mlir/IR/SymbolTable.h"

#define GET_OP_CLASSES
#include "dialect/PlanOps.h.inc"

namespace tcc {

inline int64_t bytesOf(mlir::MemRefType buffer) {
  return buffer.getNumElements() * buffer.getElementTypeBitWidth() / 8;
}

} // namespace tcc
