#pragma once

// Adds one last output to a model's function: an f32 vector of figures about its layers.

#include "compiler/precision/Lower.h"

namespace tcc {

/// For each layer: the lowest value in each channel of its input, then the highest, the mean, and
/// the mean square.
void probeInputs(mlir::Block &body, llvm::ArrayRef<WeightedLayer> layers);

/// For each layer: the sum of the squares of what its narrow twin gets wrong on the same input,
/// then that of its own result, bias included.
void probeErrors(mlir::Block &body, llvm::ArrayRef<WeightedLayer> layers,
                 const PrecisionPlan &plan);

} // namespace tcc
