#pragma once

#include "dialect/Attributes.h"

#include "mlir/IR/SymbolTable.h"

#define GET_OP_CLASSES
#include "dialect/PlanOps.h.inc"

namespace tcc {

inline int64_t bytesOf(mlir::MemRefType buffer) {
  return buffer.getNumElements() * buffer.getElementTypeBitWidth() / 8;
}

/// The room that a `tcc.buffer` or a `tcc.scratch` takes, if the next is to start on a cache line.
template <typename Op>
Extent alignedBytes(Op op) {
  mlir::MemRefType type = op.getType();
  Extent count = op.getCount().value_or(type.getNumElements());
  return roundUp(larger(count, 1) * (type.getElementTypeBitWidth() / 8), 64);
}

/// For each kernel's name, the symbols of a plan that launches it.
llvm::StringMap<Sizes> symbolsOfKernels(mlir::Operation *module);

} // namespace tcc
