#pragma once

#include "compiler/driver/WeightsBlob.h"

#include "mlir/IR/BuiltinOps.h"

namespace tcc {

/// Reads the plans, one for each public function and of the given batches, and the weights out of a
/// module that has been through the pipeline. The weights stay in the module's context.
void readPlans(mlir::ModuleOp module, llvm::ArrayRef<int64_t> batches, Program &program,
               WeightsBlob &blob);

} // namespace tcc
