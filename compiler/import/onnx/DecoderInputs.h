#pragma once

#include "compiler/import/Inputs.h"

// What the exporters of decoders say of their inputs only by naming them.

namespace tcc::onnx {

/// Makes the mask as long as the past and the new tokens together.
void relateMaskToPast(llvm::MutableArrayRef<DeclaredInput> inputs);

/// Whether this input chooses between a graph with a past and one without. The former serves an
/// empty past too.
bool choosesCachedBranch(const DeclaredInput &input);

} // namespace tcc::onnx
