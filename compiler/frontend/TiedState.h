#pragma once

#include "compiler/import/Import.h"

namespace tcc {

/// Makes kept tensors of the inputs that the ties name, and of their outputs. Returns the ties that
/// name no input of this model. Throws `Error`.
///
/// A tensor that grows is kept at its largest size, and its length becomes one of the instance's.
/// Any other open extent of a kept tensor is fixed.
std::vector<StateTie> tieState(ImportedModel &model, llvm::ArrayRef<StateTie> ties);

} // namespace tcc
