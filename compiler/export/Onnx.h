#pragma once

#include "compiler/export/Destination.h"
#include "compiler/signature/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tcc {

/// Writes an imported graph, which it changes, as an ONNX file. Throws `Error`, which lists every
/// op that ONNX cannot express.
void writeOnnx(mlir::func::FuncOp graph, const EntrySignature &signature,
               const onnx::Destination &destination);

} // namespace tcc
